// Places the boxes in rows, from inputs at the top to outputs at the bottom.
//
// 1. Each box goes just below all that it reads. A chain that hangs from nothing else, such as an
//    input that is needed late, then sinks toward its readers.
// 2. A tensor that passes rows gets one waypoint in each, which all its readers share.
// 3. Sweeps sort each row by where its neighbours are. The order with the fewest crossings wins.
// 4. More sweeps move each row as near to its neighbours as its order and widths allow.
// 5. Each run of waypoints is straightened as far as the rows leave room.

const ROW_GAP = 36, BOX_GAP = 28, WAYPOINT_GAP = 12, LABEL_HEIGHT = 14;
const ORDER_SWEEPS = 8, PLACE_SWEEPS = 24;
// Without a pull to the middle, each block of a network would start a little further to one side.
const CENTRING = 1.5;

const writersOf = unit => unit.operands.map(tensor => tensor.writer).filter(Boolean);
const readersOf = unit => unit.results.flatMap(tensor => tensor.readers);

function assignRows(boxes) {
  const waiting = new Map(boxes.map(unit => [unit, new Set(writersOf(unit)).size]));
  const sorted = boxes.filter(unit => waiting.get(unit) === 0);
  for (const unit of sorted) {
    unit.row = largest(writersOf(unit), writer => writer.row + 1);
    unit.isLoose =
      writersOf(unit).every(writer => writer.isLoose && readersOf(writer).length === 1);
    for (const reader of new Set(readersOf(unit))) {
      waiting.set(reader, waiting.get(reader) - 1);
      if (waiting.get(reader) === 0) sorted.push(reader);
    }
  }
  for (const unit of sorted.reverse()) {
    const readers = readersOf(unit);
    if (readers.length && unit.isLoose)
      unit.row = readers.reduce((row, reader) => Math.min(row, reader.row - 1), Infinity);
  }
}

// A link joins places in neighbouring rows. `from` and `to` are offsets from their centres.
function linkRows(boxes) {
  const rows = Array.from({length: largest(boxes, unit => unit.row) + 1}, () => []);
  const links = [];
  const add = place => rows[place.row].push(Object.assign(place, {above: [], below: []}));
  const link = (upper, lower, tensor) => {
    const joint = {upper, lower, tensor, from: 0, to: 0};
    for (const list of [links, upper.below, lower.above]) list.push(joint);
  };
  boxes.forEach(add);
  for (const unit of boxes) {
    for (const tensor of unit.results) {
      const trail = [unit];
      for (const reader of tensor.readers) {
        while (trail.at(-1).row < reader.row - 1) {
          const waypoint = {row: trail.at(-1).row + 1, width: 0, height: 0};
          add(waypoint);
          link(trail.at(-1), waypoint, tensor);
          trail.push(waypoint);
        }
        link(trail[reader.row - 1 - unit.row], reader, tensor);
      }
    }
  }
  return {rows, links};
}

function countCrossings(row) {
  const ends = [];
  let crossings = 0;
  for (const place of row) {
    const own = place.below.map(link => link.lower.x);
    for (const end of own) crossings += sum(ends, earlier => Number(earlier > end));
    for (const end of own) ends.push(end);
  }
  return crossings;
}

function orderRows(rows) {
  const number = row => row.forEach((place, i) => (place.x = i));
  let best = null, fewest = Infinity;
  rows.forEach(number);
  for (let sweep = 0; sweep < ORDER_SWEEPS && fewest > 0; ++sweep) {
    const [side, end] = sweep % 2 ? ["below", "lower"] : ["above", "upper"];
    for (const row of sweep % 2 ? [...rows].reverse() : rows) {
      // A place with no neighbour on that side keeps its slot.
      const movable = row.filter(place => place[side].length);
      const slots = movable.map(place => place.x);
      for (const place of movable)
        place.pull = sum(place[side], link => link[end].x) / place[side].length;
      movable.sort((a, b) => a.pull - b.pull).forEach((place, i) => (row[slots[i]] = place));
      number(row);
    }
    const crossings = sum(rows, countCrossings);
    if (crossings < fewest) [best, fewest] = [rows.map(row => [...row]), crossings];
  }
  return best;
}

// Edges between two boxes should be straight, and long edges give way to them.
const stiffnessOf = ({upper, lower}) => (upper.width && lower.width ? 8 : 0.3);

const distanceOf = (a, b) =>
  (a.width + b.width) / 2 + (a.width || b.width ? BOX_GAP : WAYPOINT_GAP);

// Least squares under the row's order: neighbours that would collide move as one cluster.
function settle(row, sides) {
  const clusters = [];
  let offset = 0;
  row.forEach((place, i) => {
    if (i > 0) offset += distanceOf(row[i - 1], place);
    const links = sides.flatMap(side => place[side]);
    const weight = sum(links, stiffnessOf) + (place.width ? CENTRING : 0);
    const pull = sum(links, link =>
      stiffnessOf(link) * (link.upper === place ? link.lower : link.upper).x);
    const cluster = {count: 1, weight, pull: pull - weight * offset};
    while (clusters.length &&
           clusters.at(-1).pull / clusters.at(-1).weight > cluster.pull / cluster.weight) {
      const merged = clusters.pop();
      for (const key in cluster) cluster[key] += merged[key];
    }
    clusters.push(cluster);
    place.x = offset;
  });
  let next = 0;
  for (const {count, weight, pull} of clusters)
    for (const place of row.slice(next, (next += count))) place.x += pull / weight;
}

function straighten(rows) {
  for (const row of rows)
    row.forEach((place, i) => Object.assign(place, {left: row[i - 1], right: row[i + 1]}));
  const nextOf = place => place.below.map(link => link.lower).find(lower => !lower.width);
  const done = new Set();
  for (const start of rows.flat()) {
    const run = [];
    let low = -Infinity, high = Infinity;
    for (let place = start; place && !place.width && !done.has(place); place = nextOf(place)) {
      const {left, right} = place;
      const from = left ? Math.max(low, left.x + distanceOf(left, place)) : low;
      const to = right ? Math.min(high, right.x - distanceOf(place, right)) : high;
      if (from > to + 0.5) break;
      [low, high] = [from, to];
      run.push(place);
      done.add(place);
    }
    const x = clamp(sum(run, place => place.x) / run.length, low, high);
    for (const place of run) place.x = x;
  }
}

// Spreads a box's edges along its top, and its results along its bottom. The boxes above come
// first.
function spreadEnds(unit) {
  const along = (i, count, step) => (i - (count - 1) / 2) * Math.min(step, unit.width / count);
  unit.above.sort((a, b) => a.upper.x - b.upper.x)
    .forEach((link, i) => (link.to = along(i, unit.above.length, 44)));
  if (unit.above.length === 1) {
    const [link] = unit.above;
    link.to = clamp(link.upper.x + link.from - unit.x, -unit.width / 3, unit.width / 3);
  }
  unit.results.forEach((tensor, i) => (tensor.exit = along(i, unit.results.length, unit.width)));
  for (const link of unit.below) link.from = link.tensor.exit;
}

// Gives each box, which has a width and a height, the `x` of its centre and the `y` of its top.
function layOut(boxes) {
  assignRows(boxes);
  const linked = linkRows(boxes), rows = orderRows(linked.rows);
  for (const row of rows) settle(row, ["above"]);
  for (let sweep = 0; sweep < PLACE_SWEEPS; ++sweep)
    for (const row of sweep % 2 ? rows : [...rows].reverse()) settle(row, ["above", "below"]);
  // A run that moves outward makes room for the one beside it.
  for (let sweep = 0; sweep < ORDER_SWEEPS; ++sweep) straighten(rows);

  const places = rows.flat();
  const left = places.reduce((x, place) => Math.min(x, place.x - place.width / 2), Infinity);
  for (const place of places) place.x -= left;
  let y = 0;
  for (const row of rows) {
    const floor =
      y + largest(row, place => place.height + LABEL_HEIGHT * (place.results?.length ?? 0));
    for (const place of row) Object.assign(place, {y, floor});
    y = floor + ROW_GAP;
  }
  places.filter(place => place.width).forEach(spreadEnds);
  return {links: linked.links, width: largest(places, place => place.x + place.width / 2),
          height: y - ROW_GAP};
}
