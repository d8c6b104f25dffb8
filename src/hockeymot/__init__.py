"""Track every player in broadcast ice hockey."""
