// The document, the reader's choices, and what all sections use to show them.
//
// Text from a recording reaches the page only as text nodes and attribute values. The page's policy makes
// innerHTML and its like throw.

const find = selector => document.querySelector(selector);
const report = JSON.parse(find('#document').textContent);

const functions =
    report.functions.map(([image, label, name = label]) => ({label, name, image: report.images[image]}));

/** `weight` is an index into every list of weights, and `chosen` one into `functions`. */
const state = {
  weight: Math.max(0, report.weights.indexOf(report.weight)),
  chosen: null,
};

function change(key, value) {
  state[key] = value;
  document.dispatchEvent(new Event(`change-${key}`));
}

const onChange = (key, listener) => document.addEventListener(`change-${key}`, listener);

/** `kind` is a tag with any classes, as in `td.number`. Children that are null or false are left out. */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat().filter(child => child !== null && child !== false));
  return made;
}

const button = (kind, text, onclick) => Object.assign(element(kind, text), {onclick});

/** Buttons of which one is pressed. */
function makeSwitch(host, names, pressed, choose) {
  const press =
      index => [...host.children].forEach((each, i) => each.setAttribute('aria-pressed', i === index));
  const chooser = index => () => {
    press(index);
    choose(index);
  };
  host.append(...names.map((name, index) => button('button', name, chooser(index))));
  press(pressed);
}

const integers = new Intl.NumberFormat('en-US');
const grouped = number => integers.format(number);
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? '' : 's'}`;
const sumOf = numbers => numbers.reduce((a, b) => a + b, 0);
const fileName = path => path.slice(path.lastIndexOf('/') + 1);

/** For places that do not show the image beside it. */
function titleOf(number) {
  const {label, image} = functions[number];
  return label === '[unknown]' && image !== label ? `${label} ${fileName(image)}` : label;
}

function scaled(amount, step, units) {
  let unit = 0;
  for (; amount >= step && unit + 1 < units.length; ++unit) amount /= step;
  return `${amount.toFixed(unit === 0 ? 0 : amount < 10 ? 2 : 1)} ${units[unit]}`;
}

const duration = ns => scaled(ns, 1000, ['ns', 'µs', 'ms', 's']);
const byteSize = bytes => scaled(bytes, 1024, ['bytes', 'KiB', 'MiB', 'GiB', 'TiB']);

function percent(part, whole) {
  const share = whole > 0 ? 100 * part / whole : 0;
  return share > 0 && share < 0.005 ? '<0.01%' : `${share.toFixed(2)}%`;
}

const amountOf = (weights, weight = state.weight) =>
    report.weights[weight] === 'time' ? duration(weights[weight]) : grouped(weights[weight]);
const shareOf = (weights, weight = state.weight) => percent(weights[weight], report.sum[weight]);

/** A cell with a bar behind its text. */
function meter(text, part, whole) {
  const cell = element('td.number.meter', text);
  cell.style.setProperty('--share', whole > 0 ? part / whole : 0);
  return cell;
}

/** Gives a test for names: `/regex/`, or else a part of the name. Case does not matter. */
function matcher(query) {
  try {
    if (/^\/.+\/$/.test(query)) {
      const pattern = new RegExp(query.slice(1, -1), 'i');
      return name => pattern.test(name);
    }
  } catch {
    // What is no regular expression is text.
  }
  return name => name.toLowerCase().includes(query.toLowerCase());
}

function showTip(event, ...children) {
  const tip = find('#tip');
  tip.replaceChildren(element('div', ...children));
  tip.hidden = false;
  const distance = 14;
  const below = event.clientY + distance;
  const top = below + tip.offsetHeight < innerHeight ? below : event.clientY - distance - tip.offsetHeight;
  const left = Math.min(event.clientX + distance, innerWidth - tip.offsetWidth - 2 * distance);
  tip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
}

function hideTip() { find('#tip').hidden = true; }

/** Each weight of a frame, a function or a line. */
function weightTable({self, total}) {
  const cells =
      (weights,
       i) => [element('td.number', amountOf(weights, i)), element('td.number.faint', shareOf(weights, i))];
  return element(
      'table', element('tr.faint', ['', 'total', '', 'self', ''].map(text => element('td.number', text))),
      report.weights.map((name, i) =>
                             element('tr', element('td.faint', name), cells(total, i), cells(self, i))));
}

function showFunctionTip(event, number, isInlined, weights) {
  const {label, name, image} = functions[number];
  const isLong = name.length > 100 && name !== label;
  showTip(event, element('p.name', isLong ? label : name), isLong && element('p.whole', name),
          element('p.faint', isInlined ? 'inlined, in ' : '', image), weightTable(weights));
}
