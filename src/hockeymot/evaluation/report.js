// The page's tables and filters, and the chosen switch. Names only ever enter as text nodes.

const content = JSON.parse($("#content").textContent);
const {clips, runs, causes, rules} = content, two = runs.length > 1;
const PAGE_ROWS = 25, SAME_SWITCH_S = 1, FEWER_IS_BETTER = ["IDsw", "FP", "FN"];
const state = {clip: -1, cause: -1, run: "", chosen: null, page: 0, shown: []};

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat());
  return element;
}
function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const cell = (...children) => make("td", {}, ...children);
const quiet = text => make("p", {className: "quiet"}, text);
const notice = text => make("p", {className: "notice"}, text);
const tag = run => two ? [make("span", {className: "tag"}, "AB"[run])] : [];
const swatch = colour => make("span", {className: "swatch", style: `background: ${colour}`});
const causeOf = cause => [swatch(CAUSE_COLOURS[cause]), causes[cause]];
const idOf = id => [swatch(idColour(id)), String(id)];
const timeOf = (one, frame = one.frame) => clock((frame - 1) / clips[one.clip].fps);
const seconds = value => `${value.toFixed(2)} s`;
const percent = share => `${Math.round(100 * share)}%`;
const counted = number => number.toLocaleString("en");
const button = (text, onclick, enabled) => make("button", {onclick, disabled: !enabled}, text);
const choice = (chosen, onclick, ...cells) => make("tr", {
  className: chosen ? "chosen" : "", tabIndex: 0, onclick, onkeydown: event => event.key === "Enter" && onclick(),
}, ...cells);

const switches = runs.flatMap((run, runIndex) => run.clips.flatMap(({switches: columns, closeups}, clip) =>
  columns.frame.map((_, i) => {
    const one = {run: runIndex, clip, closeups: closeups[i]};
    for (const name in columns) one[name] = columns[name][i];
    return one;
  }))).sort((a, b) => a.clip - b.clip || a.frame - b.frame || a.player - b.player);

// A switch's `twin` is one that the other run makes on the same player at about the same time.
const lastSeen = runs.map(() => new Map());
for (const one of two ? switches : []) {
  const other = lastSeen[1 - one.run].get(one.player);
  if (other?.clip === one.clip && !other.twin && one.frame - other.frame <= SAME_SWITCH_S * clips[one.clip].fps) {
    [one.twin, other.twin] = [other, one];
  }
  lastSeen[one.run].set(one.player, one);
}

// What each cause rests on, in the order of `causes`.
function evidence(one) {
  const knows = runs[one.run].clips[one.clip].knows_detections, untracked = `no track for ${seconds(one.untracked_s)}`;
  const given = one.missed_s ? `no detection for ${seconds(one.missed_s)}` : "though detected";
  return [
    one.away_s ? `out of view for ${seconds(one.away_s)}` : one.at_edge ? "in view, at the picture's edge" : "in view throughout",
    one.cover >= 0.005 ? `${percent(one.cover)} overlap with player ${one.covered_by}` : "no overlap with another player",
    `${one.pan_widths_per_s.toFixed(2)} picture widths a second`,
    !one.untracked_s ? "tracked in every frame" : knows ? `${untracked}, ${given}` : untracked,
    `${untracked}, though detected`,
    one.second_box ? "a false track lay on him too" : "no false track on him",
    `${one.at_edge ? "at the picture's edge, " : ""}${percent(one.cover)} overlap, slow camera, no missed box`,
  ];
}

function showHeader() {
  const simulated = clips.filter(clip => clip.simulated).length;
  const counting = content.ids === "stay" ? "each stay in view" : "each person";
  $("header").append(
    ...runs.map((run, i) => make("p", {}, tag(i), run.name)),
    quiet(`Scored by ${runs[0].scorer}, with one labelled id for ${counting}. HOTA is TrackEval's.`),
    ...simulated ? [notice(`Simulated data${simulated < clips.length ? ` in ${simulated} of the clips` : ""}: ` +
                           "these scores say little about real footage.")] : [],
    ...runs.flatMap((run, i) => run.trained_on.length ? [notice(
      `Not a fair test: the weights${two ? ` of ${"AB"[i]}` : ""} were trained on ${run.trained_on.join(", ")}.`)] : []),
    ...content.picture_faults.map(fault => notice(`Some crops are missing. ${fault}.`)),
  );
  $("#rules").append(...[
    `The first of these that fits, from ${rules.lead_s} s before the old id's last frame to the new id's first:`,
    "Re-entry: the player had no label between the two ids." +
      (content.ids === "stay" ? " Here one who returns counts as a new player; ids=person counts these switches." : ""),
    `Occlusion: his box and another player's shared ${percent(rules.cover)} of the smaller one, or more.`,
    `Fast pan: the picture moved by ${rules.pan} of its width a second, or more.`,
    "Missed detection: between the two ids, a frame had no box on him.",
    "Dropped detection: such a frame had a box, but the tracker left it out.",
    "Second box: a track that matches no player lay on him too.",
  ].map(text => make("p", {}, text)));
  const options = (select, pairs) => select.append(...pairs.map(([value, text]) => new Option(text, value)));
  options($("#clip"), [[-1, "all"], ...clips.map((clip, i) => [i, clip.name])]);
  options($("#cause"), [[-1, "all"], ...causes.entries()]);
  options($("#run"), [["", "both"], ["0", "A"], ["1", "B"], ["0 alone", "A, where B has none"], ["1 alone", "B, where A has none"]]);
  $("#run").parentElement.hidden = !two;
}

function showScores() {
  const names = Object.keys(runs[0].overall);
  const cells = pick => names.flatMap(name => {
    const values = runs.map(run => pick(run)[name]), count = FEWER_IS_BETTER.includes(name);
    const text = value => count && Number.isInteger(value) ? String(value) : value.toFixed(count ? 1 : 2);
    const gain = two && text(values[0]) !== text(values[1]) ? (values[0] - values[1]) * (count ? -1 : 1) : 0;
    return values.map((value, run) => make("td", {
      className: `${two && !run ? "opens" : ""} ${gain * (run ? -1 : 1) > 0 ? "better" : ""}`,
    }, text(value)));
  });
  $("#scores").replaceChildren(
    make("thead", {},
      make("tr", {}, make("th", {}, "clip"), names.map(name => make("th", two ? {colSpan: 2} : {}, name))),
      two ? make("tr", {}, make("th"), names.flatMap(() => [make("th", {}, "A"), make("th", {}, "B")])) : []),
    make("tbody", {}, clips.map((clip, i) =>
      choice(state.clip === i, () => filter({clip: state.clip === i ? -1 : i}), cell(clip.name), cells(run => run.clips[i].scores)))),
    make("tfoot", {},
      make("tr", {}, cell("overall (pooled)"), cells(run => run.overall)),
      make("tr", {}, cell("mean over clips"), cells(run => run.clip_mean))),
  );
}

function showCauses(among) {
  const counts = runs.map(() => causes.map(() => 0));
  for (const one of among) counts[one.run][one.cause]++;
  const most = Math.max(1, ...counts.flat()), totals = counts.map(row => row.reduce((a, b) => a + b));
  $("#causes-of").textContent = state.clip < 0 ? "" : `in ${clips[state.clip].name}`;
  $("#causes").replaceChildren(make("tbody", {}, causes.map((_, cause) =>
    choice(state.cause === cause, () => filter({cause: state.cause === cause ? -1 : cause}), cell(causeOf(cause)),
      cell(counts.map((row, run) => make("div", {}, two ? "AB"[run] : "",
        make("i", {style: `width: ${55 * row[cause] / most}%; background: ${CAUSE_COLOURS[cause]}; opacity: ${1 - run / 2}`}),
        counted(row[cause]) + (row[cause] ? ` (${percent(row[cause] / totals[run])})` : ""))))))));
}

function showList() {
  const {shown, page} = state, first = page * PAGE_ROWS, rows = shown.slice(first, first + PAGE_ROWS);
  const several = shown.length > PAGE_ROWS, named = clips.length > 1 && state.clip < 0;
  $("#list-title").replaceChildren(`${counted(shown.length)} switch${shown.length === 1 ? "" : "es"} `,
    make("span", {className: "quiet"}, several ? `${counted(first + 1)} to ${counted(first + rows.length)}` : ""));
  $("#pages").hidden = !several;
  $("#earlier").disabled = !page;
  $("#later").disabled = first + PAGE_ROWS >= shown.length;
  const clipped = name => make("td", {}, make("div", {className: "clipped", title: name}, name));
  const heads = [...named ? ["clip"] : [], "time", "player", "id", "cause", "evidence", ""];
  $("#list").hidden = !rows.length;
  $("#list").replaceChildren(
    make("thead", {}, make("tr", {}, heads.map(text => make("th", {}, text)))),
    make("tbody", {}, rows.map(one => choice(one === state.chosen, () => choose(one),
      named ? clipped(clips[one.clip].name) : [], cell(tag(one.run), timeOf(one)), cell(String(one.player)),
      cell(idOf(one.old_id), " → ", idOf(one.new_id)), cell(causeOf(one.cause)), make("td", {className: "wraps"}, evidence(one)[one.cause]),
      make("td", {className: "quiet"}, one.closeups?.[0].picture ? "crops" : "")))));
}

function figure(one, view, id, title) {
  const side = content.closeup_px;
  const box = ([, x1, y1, x2, y2], look) => makeSvg("rect", {x: x1, y: y1, width: x2 - x1, height: y2 - y1, fill: "none", ...look});
  const label = (text, x, y, fill) => makeSvg("text", {
    x: Math.min(Math.max(x, 2), side - 7 * text.length), y: Math.min(Math.max(y, 11), side - 3), fill,
    stroke: "#fff", "stroke-width": 3, "stroke-linejoin": "round", "paint-order": "stroke", "font-size": 11, "font-weight": 600,
  }, text);
  const picture = makeSvg("svg", {viewBox: `0 0 ${side} ${side}`, role: "img", "aria-label": title},
    ...view.picture ? [makeSvg("image", {href: view.picture, width: side, height: side})] : [],
    ...view.labels.filter(seen => !view.picture || seen[0] === one.player).map(seen => box(seen, view.picture
      ? {stroke: "#1c2430", "stroke-dasharray": "3 3"}
      : {fill: "#1c2430", "fill-opacity": seen[0] === one.player ? 0.32 : 0.09})),
    ...view.tracks.map(seen => box(seen, {stroke: idColour(seen[0], -28), "stroke-width": seen[0] === id ? 2.5 : 1})),
    // The player's own id stands above his box and the others below theirs, so that it is never hidden.
    ...view.tracks.toReversed().map(([n, x1, y1, , y2]) => label(String(n), x1, n === id ? y1 - 4 : y2 + 11, idColour(n, -38))));
  return make("figure", {}, picture, make("figcaption", {}, `${title}: id `, idOf(id),
    quiet(`${timeOf(one, view.frame)}, frame ${view.frame}`)));
}

const withViews = switches.filter(one => one.closeups).length;
const withCrops = switches.filter(one => one.closeups?.[0].picture).length;

function viewsNote(one) {
  const share = count => `${counted(count)} of the ${counted(switches.length)} switches`;
  const key = !one.closeups ? `To keep the page small, boxes are drawn for ${share(withViews)}.`
    : one.closeups[0].picture ? "Dashed: the player's label. Coloured: the tracks."
    : "Dark: the player's label. Light: other players'. Coloured: the tracks.";
  if (!clips[one.clip].has_pictures) return `${key} This clip has no frames.`;
  return withCrops < switches.length ? `${key} There are crops for ${share(withCrops)}; crops=N sets how many.` : key;
}

function showDetail() {
  const one = state.chosen, place = state.shown.indexOf(one);
  if (!one) return $("#detail").replaceChildren(quiet(switches.length ? "No switch passes these filters." : "There are no switches."));
  const facts = evidence(one), source = one.pan_from_homographies ? "the homographies" : "the labelled boxes' common motion";
  facts[2] += `, by ${source}`;
  const holder = one.last_holder < 0 ? "had been on no player" : one.last_holder === one.player
    ? "was this player's before" : `was last on player ${one.last_holder}`;
  const fact = (name, text, fits) => make("tr", {className: fits ? "fits" : ""}, cell(name), cell(text));
  const other = one.twin ? make("a", {href: "#detail", onclick: () => (filter({run: "", cause: -1}, one.twin), false)},
    `switches too, at ${timeOf(one.twin)}`) : `no switch of its own within ${SAME_SWITCH_S} s`;
  $("#detail").replaceChildren(
    make("div", {className: "bar"}, make("h2", {}, tag(one.run), `Player ${one.player} at ${timeOf(one)}`),
      make("span", {}, button("←", () => step(-1), place > 0), " ", button("→", () => step(1), place < state.shown.length - 1))),
    quiet(`${clips[one.clip].name}, frames ${one.last_frame} to ${one.frame}`),
    make("p", {}, one.cause === causes.length - 1 ? "None of the known causes fits."
      : ["Likely cause: ", make("b", {}, causeOf(one.cause))]),
    make("div", {id: "views"}, one.closeups
      ? [figure(one, one.closeups[0], one.old_id, "Before"), figure(one, one.closeups[1], one.new_id, "After")] : []),
    quiet(viewsNote(one)),
    make("table", {id: "evidence"}, make("tbody", {},
      ["Presence", "Cover", "Camera", "Boxes"].map((name, i) => fact(name, facts[i], i === one.cause)),
      fact("Other tracks", facts[5], one.cause === 5),
      fact(`Id ${one.old_id} → ${one.new_id}`, `${one.new_id} ${holder}`), two ? fact(`Run ${"BA"[one.run]}`, other) : [])));
}

const timeline = new Timeline(choose, one =>
  `player ${one.player}: id ${one.old_id} → ${one.new_id}\n${timeOf(one)}, ${causes[one.cause]}`);

function showTimeline() {
  const clip = state.chosen?.clip ?? Math.max(state.clip, 0), leftOut = runs.reduce((sum, run) => sum + run.gaps_left_out, 0);
  $("#timeline-title").textContent = `Timeline of ${clips[clip].name}`;
  timeline.show(clips[clip], runs.map(run => run.clips[clip]), state.shown.filter(one => one.clip === clip), state.chosen);
  $("#timeline-key").textContent = "A bar is a labelled player, in the colour of the id that he was given; grey is no track. " +
    (timeline.shared ? "Players who are never in view together share a row. " : "") +
    (leftOut ? `The ${counted(leftOut)} shortest gaps in tracks are not drawn. ` : "") +
    "Click a ◆ to see that switch, and drag to zoom.";
}

function choose(one) {
  state.chosen = one;
  state.page = Math.max(Math.floor(state.shown.indexOf(one) / PAGE_ROWS), 0);
  showTimeline();
  showList();
  showDetail();
}

function step(by) {
  const next = state.shown[state.shown.indexOf(state.chosen) + by];
  if (next) choose(next);
}

function filter(changes, wanted = state.chosen) {
  const {clip, cause, run} = Object.assign(state, changes);
  const among = switches.filter(one =>
    (clip < 0 || one.clip === clip) && (!run || one.run === +run[0] && !(run.endsWith("alone") && one.twin)));
  const shown = state.shown = among.filter(one => cause < 0 || one.cause === cause);
  for (const name of ["clip", "cause", "run"]) $(`#${name}`).value = state[name];
  showScores();
  showCauses(among);
  choose(shown.includes(wanted) ? wanted : shown.find(one => one.closeups?.[0].picture) ?? shown[0]);
}

showHeader();
for (const name of ["clip", "cause"]) $(`#${name}`).onchange = event => filter({[name]: +event.target.value});
$("#run").onchange = event => filter({run: event.target.value});
$("#earlier").onclick = () => { state.page--; showList(); };
$("#later").onclick = () => { state.page++; showList(); };
addEventListener("keydown", event => {
  const by = {ArrowLeft: -1, ArrowRight: 1}[event.key];
  if (by && !event.altKey && !event.target.matches("select, input")) step(by);
});
filter({});
