// The table of functions.

function showFunctions() {
  const pageLength = 100;
  const tables = [report.written, report.real].map(
      table => ({
        ...table,
        rows: table.rows.map(([number, isInlined, calls, self, total]) =>
                                 ({number, isInlined, calls, self, total, ...functions[number]})),
      }));
  const [instructions, cycles] = ['instructions', 'cycles'].map(name => report.weights.indexOf(name));
  const ipcOf = row => row.self[cycles] > 0 ? row.self[instructions] / row.self[cycles] : -1;

  const shareColumn = (title, part) => ({
    title: () => title,
    key: row => row[part][state.weight],
    cell: row => meter(shareOf(row[part]), row[part][state.weight], report.sum[state.weight]),
  });
  const numberColumn = (title, key, text) => ({title, key, cell: row => element('td.number', text(row))});
  const columns = [
    shareColumn('self', 'self'),
    shareColumn('total', 'total'),
    numberColumn(() => report.weights[state.weight], row => row.self[state.weight],
                 row => amountOf(row.self)),
    instructions >= 0 && cycles >= 0 &&
        numberColumn(() => 'IPC', ipcOf, row => ipcOf(row) < 0 ? '' : ipcOf(row).toFixed(2)),
    report.hasCalls && numberColumn(() => 'calls', row => row.calls, row => grouped(row.calls)),
    {
      title: () => 'function',
      isText: true,
      key: row => row.label,
      cell: row => element('td.function', element(row.isInlined ? 'i.inlined' : 'i.real'),
                           element('span.label', row.label), element('span.faint', fileName(row.image))),
    },
  ].filter(Boolean);

  let table = tables[0];
  let sortedBy = columns[0];
  let isAscending = false;
  let length = pageLength;

  function drawHeading(column) {
    const heading = element(column.isText ? 'th' : 'th.number', element('button', column.title()));
    if (column === sortedBy) heading.ariaSort = isAscending ? 'ascending' : 'descending';
    heading.onclick = () => {
      isAscending = column === sortedBy ? !isAscending : Boolean(column.isText);
      sortedBy = column;
      drawFromTop();
    };
    return heading;
  }

  function drawRow(row) {
    const line = element('tr', columns.map(column => column.cell(row)));
    line.dataset.number = row.number;
    line.tabIndex = 0;
    line.onclick = () => goToSource(row.number);
    line.onkeydown = event => {
      if (event.key === 'Enter') line.click();
    };
    line.lastChild.onpointermove = event => showFunctionTip(event, row.number, row.isInlined, row);
    line.lastChild.onpointerleave = hideTip;
    return line;
  }

  function markChosen() {
    for (const line of find('#functions tbody').children)
      line.classList.toggle('chosen', Number(line.dataset.number) === state.chosen);
  }

  function draw() {
    const matches = matcher(find('#filter').value);
    const rows = table.rows.filter(row => matches(row.label) || matches(fileName(row.image)));
    const order = isAscending ? d3.ascending : d3.descending;
    rows.sort((a, b) => order(sortedBy.key(a), sortedBy.key(b)));
    find('#functions thead').replaceChildren(element('tr', columns.map(drawHeading)));
    find('#functions tbody').replaceChildren(...rows.slice(0, length).map(drawRow));
    markChosen();
    Object.assign(find('#more'), {hidden: rows.length <= length, textContent: 'Show more'});

    const self = report.sum.map((_, i) => sumOf(rows.map(row => row.self[i])));
    find('#functions .note').textContent = [
      `${counted(rows.length, 'function')} with ${shareOf(self)} of the ${report.weights[state.weight]}.`,
      table.leftOut > 0 &&
          `${grouped(table.leftOut)} more, with ${
              shareOf(table.leftOutSelf)}, are too small for this page; ` +
              'tracedec report --top 0 lists all.',
      !report.hasCalls && 'This input does not count calls.',
    ].filter(Boolean).join(' ');
  }

  function drawFromTop() {
    length = pageLength;
    draw();
    find('#functions .scroll').scrollTop = 0;
  }

  makeSwitch(find('#tables'), ['with inlined', 'real only'], 0, index => {
    table = tables[index];
    drawFromTop();
  });
  find('#filter').oninput = drawFromTop;
  find('#more').onclick = () => {
    length *= 3;
    draw();
  };
  draw();
  onChange('weight', draw);
  onChange('chosen', markChosen);
}
