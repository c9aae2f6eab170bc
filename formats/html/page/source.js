// The chosen function's source, with the heat of each line.

function goToSource(number) {
  change('chosen', number);
  find('#source').scrollIntoView({block: 'nearest'});
}

function showSource() {
  const {context, files} = report.source;
  const host = find('#source .scroll');
  const callers = [];  // The functions that links to callees were followed from.
  const advice = (...children) => element('p.advice', ...children);

  function calleeLink(number) {
    const follow = () => {
      const trail = [...callers, state.chosen];
      change('chosen', number);
      keepTrail(trail);
    };
    return button('button.callee', titleOf(number), follow);
  }

  function keepTrail(trail) {
    callers.splice(0, Infinity, ...trail);
    find('#back').hidden = callers.length === 0;
  }

  /** `line` is undefined for text that did not run. */
  function drawLine(number, text, line, hottest) {
    const share = part => line?.[part][state.weight] > 0 ? shareOf(line[part]) : '';
    const row = element(line ? 'tr.ran' : 'tr', element('td.number', share('self')),
                        element('td.number', share('total')), element('td.number.faint', number || ''),
                        element('td.code', text, (line?.callees ?? []).map(calleeLink)));
    if (!line) return row;
    row.style.setProperty('--heat', line.total[state.weight] / (hottest || 1));
    for (const cell of [...row.children].slice(0, 3)) {
      cell.onpointermove = event => showTip(event, weightTable(line));
      cell.onpointerleave = hideTip;
    }
    return row;
  }

  function adviceFor(file, lines) {
    if (file.path === '') {
      return advice('This code has no line information. Build it with ', element('code', '-g'),
                    ', or give its debug files with ', element('code', '--debug-dir DIR'), '.');
    }
    if (file.length === 0) {
      return advice('This file was not found. Say where it is with ', element('code', '--source-map OLD=NEW'),
                    ' or ', element('code', '--symfs DIR'), ', and make the report again.');
    }
    return lines.some(line => line.number > file.length) &&
        advice('This file is shorter than the one that was compiled, so its lines may not fit the counts.');
  }

  function drawFile(file, lines, hottest) {
    const byNumber = new Map(lines.map(line => [line.number, line]));
    const near = ({number}) =>
        d3.range(number - context, number + context + 1).filter(each => number > 0 && each in file.text);
    const numbers = d3.sort(new Set([...byNumber.keys(), ...lines.flatMap(near)]));
    const rows = numbers.map((number, i) => {
      const text = number === 0 ? element('span.faint', 'no line') : file.text[number] ?? '';
      const row = drawLine(number, text, byNumber.get(number), hottest);
      row.classList.toggle('after-break', i > 0 && file.length > 0 && numbers[i - 1] + 1 < number);
      return row;
    });
    const headings = ['self', 'total', 'line'].map(text => element('th.number', text));
    return element('div.file', adviceFor(file, lines),
                   element('table', element('thead', element('tr', headings, element('th.path', file.path))),
                           element('tbody', rows)));
  }

  function draw() {
    if (state.chosen === null) return host.replaceChildren(element('p.empty', 'No function ran.'));
    const {label, name} = functions[state.chosen];
    Object.assign(find('#chosen'), {textContent: label, title: name});
    const excerpt = report.source.functions[state.chosen];
    const lines = (excerpt?.lines ??
                   []).map(([file, number, self, total, callees]) => ({file, number, self, total, callees}));
    const heatOf = line => line.total[state.weight];
    const hottest = d3.max(lines, heatOf);
    const byFile = d3.sort(d3.groups(lines, line => line.file), ([, own]) => -d3.sum(own, heatOf));
    host.replaceChildren(...byFile.map(([file, own]) => drawFile(files[file], own, hottest)));
    if (!excerpt || excerpt.leftOut > 0) {
      host.prepend(advice(excerpt ? `${counted(excerpt.leftOut, 'line')} did` : 'This source did',
                          ' not fit in the page. ', element('code', 'tracedec report --function NAME'),
                          ' has all of it.'));
    }
    const hottestRow =
        d3.greatest(host.querySelectorAll('.ran'), row => +row.style.getPropertyValue('--heat'));
    host.scrollTo(0, 0);
    const depth = (hottestRow?.getBoundingClientRect().top ?? 0) - host.getBoundingClientRect().top;
    if (depth > 0.8 * host.clientHeight) host.scrollTo(0, depth - host.clientHeight / 2);
  }

  find('#back').onclick = () => {
    const trail = callers.slice(0, -1);
    change('chosen', callers.at(-1));
    keepTrail(trail);
  };
  draw();
  onChange('weight', draw);
  onChange('chosen', draw);
  onChange('chosen', () => keepTrail([]));
}
