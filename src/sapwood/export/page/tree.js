"use strict";
// The page of export/_html.py. A node is its index in the lists of a tree's outline.
// The tree's names and values reach the page only as text nodes, and never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const isRegression = data.classes.length === 0;
const SHARED = -1, NO_BRANCH = -2; // what `missing` can be, besides a branch
const ROW_HEIGHT = 28, INDENT = 18; // in pixels, as in tree.css
const FIRST_ROWS = 60; // levels are unfolded at the start while they fit in this many
const SPARE_ROWS = 150; // only the rows in sight are in the document, and this many on each side
const MOST_CLASSES = 12; // in a list
const ROUNDING = 1e-12; // a share that is this near to none or all differs by rounding alone

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// What a tree predicts

/** By class, or in regression the one value. */
function outputsOf(tree, node) {
  const source = tree.source[node];
  if (isRegression) return [tree.value[source]];
  if (tree.shrunk) return tree.shrunk[source];
  if (tree.value) return [1 - tree.value[source], tree.value[source]];
  const total = tree.counts[source].reduce((sum, [, weight]) => sum + weight, 0);
  const outputs = data.classes.map(() => 0);
  for (const [label, weight] of tree.counts[source]) outputs[label] = weight / total;
  return outputs;
}

function likeliest(outputs) {
  return data.classOrder.reduce((best, c) => (outputs[c] - outputs[best] > data.tolerance ? c : best));
}

function branchOf(tree, node, value) {
  if (Number.isNaN(value)) return tree.missing[node];
  if (node in tree.cut) return value <= Number(tree.cut[node]) ? 0 : 1;
  if (node in tree.subset) return tree.subset[node].includes(value) ? 0 : 1;
  if (node in tree.listed) return tree.listed[node][value] ?? tree.unlisted[node];
  return node in tree.groups ? tree.groups[node][value] : value;
}

/** The outputs for one row, and the share of it that reaches each node. NaN is missing. */
function predict(tree, row) {
  const outputs = isRegression ? [0] : data.classes.map(() => 0);
  const shares = new Map(), waiting = [[0, 1]];
  while (waiting.length) {
    const [node, share] = waiting.pop(), first = tree.firstChild[node];
    const branch = first < 0 ? NO_BRANCH : branchOf(tree, node, row.get(tree.feature[node]));
    shares.set(node, share);
    if (branch === NO_BRANCH) {
      outputsOf(tree, node).forEach((output, c) => (outputs[c] += share * output));
    } else if (branch === SHARED) {
      for (let child = first; child < first + tree.nChildren[node]; child++) {
        if (tree.fraction[child] > 0) waiting.push([child, share * tree.fraction[child]]);
      }
    } else {
      waiting.push([first + branch, share]);
    }
  }
  return { outputs, shares };
}

// Words and colours

/** With one decimal, or as many more as set it apart from none and all. */
function percent(share) {
  const margin = Math.min(share, 1 - share);
  const needed = margin > ROUNDING ? -Number((100 * margin).toExponential(0).split("e")[1]) : 1;
  return `${(100 * share).toFixed(Math.max(needed, 1)).replace(/\.?0+$/, "")}%`;
}

const amount = (value) => String(Number(Math.abs(value) < 1000 ? value.toPrecision(6) : value.toFixed(3)));
const weightFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const count = (weight) => (weight > 0 && weight < 0.005 ? weight.toPrecision(2) : weightFormat.format(weight));
const rowsText = (weight) => (weight === 1 ? "1 row" : `${weight ? count(weight) : "no"} rows`);
const numberOf = (tree, node) => tree.number?.[node] ?? node; // its index in the tree's `nodes`
const nameOf = (tree, node) => numberOf(tree, node) + (node in tree.nMore ? ` and ${count(tree.nMore[node])} more` : "");
const answerOf = (outputs) => (isRegression ? amount(outputs[0]) : data.classes[likeliest(outputs)]);

function verdictOf(outputs) {
  return isRegression ? answerOf(outputs) : `${answerOf(outputs)} (${percent(outputs[likeliest(outputs)])})`;
}

function patch(className, background) {
  const made = element("span", className);
  made.style.background = background;
  return made;
}

const range = { low: Infinity, high: -Infinity }; // of a regression tree's values
for (const tree of isRegression ? data.trees : []) {
  for (const source of tree.source) {
    range.low = Math.min(range.low, tree.value[source]);
    range.high = Math.max(range.high, tree.value[source]);
  }
}

/** A node's mix of classes, or its value on the scale. */
function barOf(tree, node) {
  let parts;
  if (isRegression) {
    const place = (outputsOf(tree, node)[0] - range.low) / (range.high - range.low || 1);
    parts = [[data.scale[Math.round(place * (data.scale.length - 1))], 0.05 + 0.95 * place]];
  } else {
    parts = tree.counts[node].map(([c, weight]) => [data.colours[c], weight / tree.weight[node]]);
  }
  const bar = element("span", "bar");
  for (const [colour, share] of parts.filter(([, share]) => share > 0.002)) {
    bar.appendChild(patch("", colour)).style.width = `${100 * share}%`;
  }
  return bar;
}

function showLegend() {
  const legend = byId("legend"), key = (colour, name) => element("span", "", patch("swatch", colour), name);
  legend.append(element("strong", "", data.target));
  if (isRegression) {
    const scale = patch("scale", `linear-gradient(90deg, ${data.scale})`);
    legend.append(amount(range.low), scale, amount(range.high));
    return;
  }
  data.colours.forEach((colour, c) => colour === data.otherColour || legend.append(key(colour, data.classes[c])));
  if (data.colours.includes(data.otherColour)) legend.append(key(data.otherColour, "others"));
}

// The outline

const view = {
  tree: null,
  open: new Set(), // the unfolded nodes
  rows: [], // the nodes that no folded one hides, in order
  depth: [],
  selected: 0,
  lit: new Map(), // the share of the typed row that reaches each node on its way
  matches: new Set(),
  drawnAt: 0, // the row that was at the top when the outline was last drawn
};

/** In the tree before pruning: "gone", "cut" where the pruned tree has a new leaf, or "". */
function fateOf(node) {
  const { tree } = view;
  if (!tree.kept) return "";
  if (node in tree.kept) {
    return tree.firstChild[node] >= 0 && data.trees[0].firstChild[tree.kept[node]] < 0 ? "cut" : "";
  }
  const parent = tree.parent[node];
  return tree.weight[node] === 0 && parent in tree.kept && !fateOf(parent) ? "" : "gone";
}

function inOrder(isOpen) {
  const { tree } = view, found = [], waiting = [0];
  while (waiting.length) {
    const node = waiting.pop();
    found.push(node);
    for (let k = isOpen(node) ? tree.nChildren[node] : 0; k > 0; k--) waiting.push(tree.firstChild[node] + k - 1);
  }
  return found;
}

function rowOf(node, place) {
  const { tree } = view, isLeaf = tree.firstChild[node] < 0, isOpen = view.open.has(node);
  const fate = fateOf(node), share = view.lit.get(node), parent = tree.parent[node];
  const indent = element("span", "indent");
  indent.style.width = `${INDENT * view.depth[node]}px`;
  const number = element("span", "number", `#${nameOf(tree, node)}`, share < 1 ? `, ${percent(share)} of the row` : "");
  if (fate) number.append(" ", element("span", "mark", fate === "cut" ? "pruned to a leaf" : "cut"));
  const row = element(
    "div",
    ["row", fate, isLeaf && "leaf", share && "lit", view.matches.has(node) && "match"].filter(Boolean).join(" "),
    indent,
    element("span", "toggle", isLeaf ? "" : isOpen ? "\u25be" : "\u25b8"),
    element("span", "condition", tree.condition[node]),
    number,
    barOf(tree, node),
    element("span", "verdict", verdictOf(outputsOf(tree, node))),
    element("span", "weight", rowsText(tree.weight[node])),
  );
  Object.assign(row, { id: `node-${node}`, title: tree.condition[node] });
  row.dataset.node = node;
  row.style.top = `${place * ROW_HEIGHT}px`;
  row.setAttribute("role", "treeitem");
  row.setAttribute("aria-level", view.depth[node] + 1);
  row.setAttribute("aria-posinset", node ? node - tree.firstChild[parent] + 1 : 1);
  row.setAttribute("aria-setsize", node ? tree.nChildren[parent] : 1);
  row.setAttribute("aria-selected", node === view.selected);
  if (!isLeaf) row.setAttribute("aria-expanded", isOpen);
  return row;
}

function drawRows() {
  const box = byId("tree");
  view.drawnAt = Math.floor(box.scrollTop / ROW_HEIGHT);
  const first = Math.max(view.drawnAt - SPARE_ROWS, 0);
  const end = view.drawnAt + Math.ceil(box.clientHeight / ROW_HEIGHT) + SPARE_ROWS;
  byId("rows").replaceChildren(...view.rows.slice(first, end).map((node, k) => rowOf(node, first + k)));
}

function showDetails() {
  const { tree, selected: node } = view, outputs = outputsOf(tree, node);
  const parts = [element("h2", "", `Node ${nameOf(tree, node)}: ${rowsText(tree.weight[node])}`)];
  if (isRegression) {
    parts.push(element("p", "", `Standard deviation ${amount(tree.deviation[node])}`));
  } else {
    const counts = [...tree.counts[node]].sort((a, b) => b[1] - a[1]);
    const line = (...cells) => element("tr", "", ...cells.map((cell) => element("td", "", ...cell)));
    const lines = counts.slice(0, MOST_CLASSES).map(([c, weight]) =>
      line([patch("swatch", data.colours[c]), data.classes[c]], [count(weight)], [percent(weight / tree.weight[node])]),
    );
    if (counts.length > MOST_CLASSES) lines.push(line([`and ${counts.length - MOST_CLASSES} more classes`]));
    parts.push(element("table", "", ...lines));
  }
  const rule = element("ul", "");
  for (let k = node; k > 0; k = tree.parent[k]) {
    rule.prepend(element("li", "", element("b", "", tree.parent[k] ? "and " : "if "), tree.condition[k]));
  }
  const ending = tree.firstChild[node] < 0 ? "then " : node ? "then, with no more tests, " : "with no tests, ";
  rule.append(element("li", "", element("b", "", ending), `${data.target} is ${verdictOf(outputs)}`));
  parts.push(rule);
  if (tree.kept) {
    const words = node in tree.kept ? `In the pruned tree it is node ${numberOf(data.trees[0], tree.kept[node])}.` : "";
    parts.push(element("p", "note", fateOf(node) === "gone" ? "Pruning removed it." : words));
  }
  byId("details").replaceChildren(...parts);
}

function reveal(node) {
  for (let k = view.tree.parent[node]; k >= 0; k = view.tree.parent[k]) view.open.add(k);
}

/** Select a node, and draw the outline anew with that in sight. */
function select(node) {
  const box = byId("tree");
  reveal(node);
  view.selected = node;
  view.rows = inOrder((k) => view.open.has(k));
  byId("rows").style.height = `${view.rows.length * ROW_HEIGHT}px`;
  const top = view.rows.indexOf(node) * ROW_HEIGHT;
  box.scrollTop = Math.min(Math.max(box.scrollTop, top + ROW_HEIGHT - box.clientHeight), top);
  box.setAttribute("aria-activedescendant", `node-${node}`);
  drawRows();
  showDetails();
}

function toggle(node) {
  if (!view.open.delete(node)) view.open.add(node);
  select(node);
}

function showTree(tree) {
  const depth = [];
  tree.parent.forEach((parent, node) => (depth[node] = node ? depth[parent] + 1 : 0));
  const levels = Math.max((depth[FIRST_ROWS] ?? Infinity) - 1, 1);
  const open = new Set([...depth.keys()].filter((node) => depth[node] < levels));
  Object.assign(view, { tree, depth, open, selected: 0 });
  byId("size").textContent = tree.kept ? `Before pruning: ${tree.size}` : tree.size;
  search(0);
  answer();
}

function onKey(event) {
  const { tree, rows, selected: node } = view, place = rows.indexOf(node);
  const isOpen = tree.firstChild[node] >= 0 && view.open.has(node);
  const go = (step) => select(rows[Math.min(Math.max(place + step, 0), rows.length - 1)]);
  const page = Math.floor(byId("tree").clientHeight / ROW_HEIGHT);
  const action = {
    ArrowDown: () => go(1),
    ArrowUp: () => go(-1),
    PageDown: () => go(page),
    PageUp: () => go(-page),
    Home: () => go(-rows.length),
    End: () => go(rows.length),
    ArrowRight: () => (isOpen ? go(1) : toggle(node)),
    ArrowLeft: () => (isOpen ? toggle(node) : select(Math.max(tree.parent[node], 0))),
    Enter: () => toggle(node),
    " ": () => toggle(node),
  }[event.key];
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
}

/** Mark the matches, and go to the first (0), the next (1) or the one before (-1). */
function search(step) {
  const query = byId("search").value.trim().toLowerCase(), { tree } = view;
  const isMatch = (node) => query === `#${numberOf(tree, node)}` || (node > 0 && tree.condition[node].toLowerCase().includes(query));
  const matches = query ? inOrder(() => true).filter(isMatch) : [];
  const place = step ? (matches.indexOf(view.selected) + step + matches.length) % matches.length : 0;
  view.matches = new Set(matches);
  byId("found").textContent = matches.length ? `${place + 1} of ${count(matches.length)}` : query && "No branch has that";
  select(matches[place] ?? view.selected);
}

// Typed values

const microseconds = (hours = 0, minutes = 0, seconds = 0, fraction = "") =>
  1e6 * (3600 * hours + 60 * minutes + Number(seconds)) + Number(fraction.padEnd(6, "0"));

// For each kind of feature: what to type, and its value as the tree tests it, or NaN if it has none.
const KINDS = {
  numeric: {
    example: "12.5",
    read: (text) => (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN),
  },
  datetime: {
    example: "2024-01-31 08:30",
    read(text) {
      const found = /^(\d{4}-\d\d-\d\d)(?:[ T]([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,6}))?)?)?$/.exec(text);
      const day = new Date(found?.[1] ?? NaN);
      return found && day.toJSON()?.startsWith(found[1]) ? 1000 * day + microseconds(...found.slice(2)) : NaN;
    },
  },
  duration: {
    example: "2 days, 8:30:00",
    read(text) {
      const found = /^(?:(-?\d+) days?,? ?)?(?:(\d+):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,6}))?)?)?$/.exec(text);
      return found ? microseconds(24 * (found[1] ?? 0)) + microseconds(...found.slice(2)) : NaN;
    },
  },
};

function fieldFor(feature) {
  const field = element(feature.kind === "nominal" ? "select" : "input", "");
  field.id = `value-${feature.index}`;
  if (feature.kind === "nominal") {
    field.add(new Option(data.takesUnseen ? "(missing, or another)" : "(missing)", ""));
    feature.categories.forEach((name, code) => field.appendChild(new Option(name, code)));
  } else {
    Object.assign(field, { placeholder: `such as ${KINDS[feature.kind].example}`, autocomplete: "off" });
  }
  return element("label", "", feature.name + (feature.kind === "datetime" ? " (UTC)" : ""), field);
}

/** Read the fields, give the answer, and light up the way to it. */
function answer() {
  const row = new Map(), box = byId("answer");
  let problem = "", isBlank = true;
  for (const { index, name, kind, missingNumbers } of data.features) {
    const field = byId(`value-${index}`), text = field.value.trim();
    row.set(index, text ? (KINDS[kind]?.read ?? Number)(text) : NaN);
    const isWrong = text !== "" && Number.isNaN(row.get(index));
    if (missingNumbers.includes(row.get(index))) row.set(index, NaN);
    field.setAttribute("aria-invalid", isWrong);
    if (isWrong) problem ||= `Write ${name} like ${KINDS[kind].example}, or leave it empty.`;
    isBlank &&= !text;
  }
  view.lit = problem || isBlank ? new Map() : predict(view.tree, row).shares;
  const { outputs } = predict(data.trees[0], row);
  box.dataset.outputs = problem ? "" : JSON.stringify(outputs);
  box.replaceChildren(...(problem ? [problem] : [`${data.target}: `, element("strong", "", verdictOf(outputs))]));
  if (view.tree.kept && !problem) box.append(`; before pruning, ${verdictOf(predict(view.tree, row).outputs)}`);
  if (isBlank) box.append(element("div", "note", "with every value missing"));
  let likeliestEnd = view.selected, most = 0;
  for (const [node, share] of view.lit) {
    if (node) view.open.add(view.tree.parent[node]);
    if (view.tree.firstChild[node] < 0 && share > most) [likeliestEnd, most] = [node, share];
  }
  select(likeliestEnd);
}

// Starting up

showLegend();
for (const feature of data.features) byId("values").append(fieldFor(feature));
byId("cuts-label").hidden = data.trees.length < 2;
byId("cuts").checked = false;
byId("cuts").addEventListener("change", (event) => showTree(data.trees[Number(event.target.checked)]));
byId("values").addEventListener("input", answer);
byId("values").addEventListener("change", (event) => event.target.matches("select") && answer());
byId("clear").addEventListener("click", () => {
  for (const { index } of data.features) byId(`value-${index}`).value = "";
  answer();
});
byId("unfold").addEventListener("click", () => {
  view.open = new Set(view.depth.keys());
  select(view.selected);
});
byId("fold").addEventListener("click", () => {
  view.open = new Set([0]);
  select(0);
});
byId("search").addEventListener("input", () => search(0));
byId("search").addEventListener("keydown", (event) => event.key === "Enter" && search(event.shiftKey ? -1 : 1));
byId("tree").addEventListener("keydown", onKey);
byId("tree").addEventListener("click", (event) => {
  const row = event.target.closest(".row");
  if (row) (event.target.matches(".toggle") ? toggle : select)(Number(row.dataset.node));
});
byId("tree").addEventListener("scroll", (event) => {
  if (Math.abs(event.target.scrollTop / ROW_HEIGHT - view.drawnAt) > SPARE_ROWS / 2) drawRows();
});
showTree(data.trees[0]);
