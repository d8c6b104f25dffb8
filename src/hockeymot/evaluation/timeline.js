// One clip's players as bars on a canvas, coloured by id, with a mark at each switch.

const $ = selector => document.querySelector(selector);
const CAUSE_COLOURS = ["#7b4bc9", "#d9480f", "#1971c2", "#d9a400", "#0c8599", "#c2255c", "#6b7480"];

// Close ids get distant hues.
function idColour(id, lightness = 0) {
  if (id < 0) return "#d9dee5";
  return `hsl(${(id * 137.508) % 360} 58% ${[72, 62, 80][id % 3] + lightness}%)`;
}

function clock(seconds, digits = 2) {
  const rounded = +seconds.toFixed(digits), minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

class Timeline {
  static MOST_OWN_LANES = 24;  // beyond that, players who are never in view together share one
  static MARGIN = 8;
  static FEWEST_FRAMES = 20;

  constructor(onPick, describe) {
    const canvas = this.canvas = $("#timeline");
    const frameAt = event => this.frameAt(event.offsetX);
    canvas.onpointerdown = event => {
      this.drag = [event.offsetX, event.offsetX];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = event => {
      const mark = this.markNear(event), tip = $("#tip");
      const text = this.drag ? "" : mark ? describe(mark) : this.describeBar(event);
      canvas.style.cursor = mark ? "pointer" : "crosshair";
      Object.assign(tip, {textContent: text, hidden: !text});
      tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)}px`;
      tip.style.top = `${event.clientY + 16}px`;
      if (this.drag) { this.drag[1] = event.offsetX; this.draw(); }
    };
    canvas.onpointerleave = () => $("#tip").hidden = true;
    canvas.onpointercancel = () => this.drag = null;
    canvas.onpointerup = event => {
      if (!this.drag) return;
      const start = this.drag[0], ends = [this.frameAt(start), frameAt(event)], mark = this.markNear(event);
      this.drag = null;
      if (Math.abs(event.offsetX - start) > 6) this.look(Math.min(...ends), Math.abs(ends[1] - ends[0]));
      else if (mark) onPick(mark);
      else this.draw();
    };
    canvas.ondblclick = $("#whole").onclick = () => this.look(1, Infinity);
    $("#closer").onclick = () => this.zoom(1 / 2.5);
    $("#further").onclick = () => this.zoom(2.5);
    $("#slide").oninput = event => this.look(+event.target.value, this.frames);
    addEventListener("resize", () => this.draw());
  }

  // `runs` has each run's spans and gaps in this clip; `marks` the switches to show.
  show(clip, runs, marks, chosen) {
    const fresh = clip !== this.clip, moved = chosen !== this.chosen;
    Object.assign(this, {clip, runs, marks, chosen});
    if (fresh) this.placePlayers();
    const [first, frames] = fresh ? [1, Infinity] : [this.first, this.frames];
    const outside = moved && chosen && (chosen.frame < first || chosen.frame > first + frames);
    this.look(outside ? chosen.frame - frames / 2 : first, frames);
    if (moved && chosen) {
      const lanes = $("#lanes"), y = this.y(chosen.player, chosen.run) - lanes.scrollTop;
      if (y < 0 || y > lanes.clientHeight - this.barHeight) lanes.scrollTop += y - lanes.clientHeight / 2;
    }
  }

  placePlayers() {
    const spans = this.runs[0].spans, stays = new Map(), freeFrom = [];
    spans.player.forEach((player, i) => stays.set(player, [stays.get(player)?.[0] ?? spans.first[i], spans.last[i]]));
    this.shared = stays.size > Timeline.MOST_OWN_LANES;
    this.lanes = new Map();
    for (const [player, [first, last]] of this.shared ? [...stays].sort((a, b) => a[1][0] - b[1][0]) : stays) {
      const free = this.shared ? freeFrom.findIndex(frame => frame < first) : -1;
      const lane = free < 0 ? freeFrom.length : free;
      freeFrom[lane] = last + this.clip.step + Math.min(this.clip.length / 200, this.clip.fps);
      this.lanes.set(player, lane);
    }
    this.barHeight = this.runs.length > 1 ? 11 : 15;
    this.laneHeight = this.runs.length * (this.barHeight + 1) + (this.runs.length > 1 ? 7 : 3);
    this.height = freeFrom.length * this.laneHeight + 2 * Timeline.MARGIN;
    this.left = (this.shared ? 0 : 66) + (this.runs.length > 1 ? 14 : 0) + Timeline.MARGIN;
  }

  look(first, frames) {
    const length = Math.max(this.clip.length, 1);
    this.frames = Math.min(Math.max(frames, Timeline.FEWEST_FRAMES), length);
    this.first = Math.min(Math.max(first, 1), length + 1 - this.frames);
    Object.assign($("#slide"), {min: 1, max: length + 1 - this.frames, value: this.first, hidden: this.frames === length});
    this.draw();
  }

  zoom(factor) {
    const frame = this.chosen?.frame, inView = frame >= this.first && frame <= this.first + this.frames;
    const frames = Math.max(this.frames * factor, Timeline.FEWEST_FRAMES);
    this.look((inView ? frame : this.first + this.frames / 2) - frames / 2, frames);
  }

  get scale() { return (this.width - this.left - Timeline.MARGIN) / this.frames; }
  x(frame) { return this.left + (frame - this.first) * this.scale; }
  y(player, run) { return Timeline.MARGIN + this.lanes.get(player) * this.laneHeight + run * (this.barHeight + 1); }
  frameAt(x) { return this.first + (x - this.left) / this.scale; }

  markNear({offsetX, offsetY}) {
    let nearest = null, least = 9;
    for (const mark of this.marks) {
      const dx = this.x(mark.frame) - offsetX, dy = this.y(mark.player, mark.run) + this.barHeight / 2 - offsetY;
      if (dx * dx + dy * dy < least * least) [nearest, least] = [mark, Math.hypot(dx, dy)];
    }
    return nearest;
  }

  describeBar({offsetX, offsetY}) {
    const frame = Math.floor(this.frameAt(offsetX));
    for (const [run, {spans, gaps}] of this.runs.entries()) {
      const under = bars => bars.player.findIndex((player, i) =>
        bars.first[i] <= frame && frame < bars.last[i] + this.clip.step &&
        Math.abs(this.y(player, run) + this.barHeight / 2 - offsetY) <= this.barHeight / 2);
      const i = under(spans);
      if (i < 0) continue;
      const id = spans.id[i] < 0 || under(gaps) >= 0 ? "no track" : `id ${spans.id[i]}`;
      return `player ${spans.player[i]}: ${id}\n${clock((frame - 1) / this.clip.fps)}, frame ${frame}`;
    }
    return "";
  }

  blank(canvas, height) {
    canvas.style.height = `${height}px`;
    Object.assign(canvas, {width: canvas.clientWidth * devicePixelRatio, height: height * devicePixelRatio});
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    return Object.assign(pen, {font: "10.5px system-ui, sans-serif", textBaseline: "middle"});
  }

  draw() {
    const pen = this.blank(this.canvas, this.height);
    this.width = this.canvas.clientWidth;
    this.drawAxis(this.blank($("#axis"), 16), pen);
    pen.fillStyle = "#5d6878";
    for (const player of new Map([...this.lanes].map(([player, lane]) => [lane, player])).values()) {
      if (!this.shared) pen.fillText(`player ${player}`, 0, this.y(player, this.runs.length / 2), 66);
      for (const run of this.runs.length > 1 ? [0, 1] : []) pen.fillText("AB"[run], this.left - 16, this.y(player, run + 0.5));
    }
    pen.rect(this.left - 6, 0, this.width, this.height);
    pen.clip();
    this.runs.forEach((bars, run) => this.drawBars(pen, bars, run));
    this.drawMarks(pen);
    pen.fillStyle = "#1971c233";
    if (this.drag) pen.fillRect(this.drag[0], 0, this.drag[1] - this.drag[0], this.height);
  }

  drawAxis(axis, pen) {
    const fps = this.clip.fps, steps_s = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600];
    const step_s = steps_s.find(step => step * fps * this.scale >= 70) ?? this.frames / fps / 4;
    [axis.fillStyle, pen.fillStyle] = ["#5d6878", "#e8ecf1"];
    for (let n = Math.ceil((this.first - 1) / fps / step_s); n * step_s * fps < this.first - 1 + this.frames; n++) {
      const x = this.x(n * step_s * fps + 1);
      axis.fillText(clock(n * step_s, +(step_s < 1)), x, 9);
      pen.fillRect(x, 0, 1, this.height);
    }
  }

  drawBars(pen, {spans, gaps}, run) {
    const each = (bars, draw) => bars.player.forEach((player, i) => {
      const x = this.x(Math.max(bars.first[i], this.first));
      const width = this.x(Math.min(bars.last[i] + this.clip.step, this.first + this.frames)) - x;
      if (width > 0) draw(x, this.y(player, run), width, i);
    });
    // On whole pixels, since thinner spans would blend into the grey that means no track.
    each(spans, (x, y, width, i) => {
      const pixels = Math.round(x + width) - Math.round(x);
      if (!pixels) return;
      pen.fillStyle = idColour(spans.id[i]);
      pen.fillRect(Math.round(x), y, pixels, this.barHeight);
    });
    pen.fillStyle = idColour(-1);
    each(gaps, (x, y, width) => pen.fillRect(x, y, width, this.barHeight));
    pen.fillStyle = "#1c2430";
    each(spans, (x, y, width, i) => {
      if (spans.id[i] < 0 || width < 18) return;
      const texts = [...this.shared ? [`${spans.id[i]} on player ${spans.player[i]}`] : [], String(spans.id[i])];
      pen.fillText(texts.find(text => pen.measureText(text).width < width - 14) ?? "", x + 9, y + this.barHeight / 2 + 1);
    });
  }

  drawMarks(pen) {
    const drawn = new Set();  // marks within a few pixels of each other would only hide the bars
    const diamond = (mark, size, outline) => {
      const x = this.x(mark.frame), y = this.y(mark.player, mark.run) + this.barHeight / 2;
      pen.beginPath();
      for (const [dx, dy] of [[0, -1], [0.75, 0], [0, 1], [-0.75, 0]]) pen.lineTo(x + dx * size, y + dy * size);
      pen.closePath();
      Object.assign(pen, {fillStyle: CAUSE_COLOURS[mark.cause], strokeStyle: outline, lineWidth: size / 5});
      pen.fill();
      pen.stroke();
    };
    for (const mark of this.marks) {
      const x = this.x(mark.frame), spot = this.y(mark.player, mark.run) * 1e4 + Math.round(x / 6);
      if (x < this.left || x > this.width || drawn.has(spot)) continue;
      drawn.add(spot);
      diamond(mark, this.barHeight / 2 + 0.5, "#fff");
    }
    if (this.chosen) diamond(this.chosen, this.barHeight / 2 + 4, "#000");
  }
}
