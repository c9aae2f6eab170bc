// The headline figures, and what was lost.

function figure(id, value, label, remark, isLoss = false) {
  const made = element(isLoss ? 'div.loss' : 'div', element('span', label), element('b', value),
                       element('small', remark));
  made.dataset.figure = id;
  return made;
}

function weightFigures() {
  const sum = name => report.sum[report.weights.indexOf(name)];
  const isSampled = report.weights.includes('samples');
  const threads = sumOf(report.timeline.lanes.map(lane => lane.columns.length > 0 ? lane.threads : 0));
  const remarks = {
    [isSampled ? 'samples' : 'instructions']: threads > 0 ? counted(threads, 'thread') : '',
    cycles: sum('instructions') && sum('cycles') ? `IPC ${(sum('instructions') / sum('cycles')).toFixed(2)}` :
                                                   '',
    time: isSampled             ? 'on the CPU' :
        report.timeline.ofCalls ? 'in calls' :
                                  'traced, on the CPU',
  };
  // An event that counts cycles, say, need not repeat them.
  const isCommon = name => ['instructions', 'cycles', 'samples', 'time'].includes(name);
  const names = report.weights.filter((name, i) => isCommon(name) || report.sum.indexOf(sum(name)) === i);
  const mostFigures = 6;
  const figures = names.slice(0, mostFigures).map(name => {
    const label = name === 'cycles' && report.ledger.cycles?.estimated ? 'cycles (estimated)' : name;
    const amount = amountOf(report.sum, report.weights.indexOf(name));
    return figure(name, amount, label, isCommon(name) ? remarks[name] ?? '' : '');
  });
  if (!isSampled && !names.includes('cycles') && !report.ledger.cycles)
    figures.push(figure('cycles', '–', 'cycles', 'not in this input'));
  return figures;
}

function lossFigures() {
  const {bytes, skipped, unselected, cycles, gaps, missingImages} = report.ledger;
  const gapCount = sumOf(gaps.map(([, count]) => count));
  const causes = gaps.map(([cause, count]) => `${grouped(count)} ${cause}`).join(', ');
  const figures = [figure('gaps', grouped(gapCount), 'gaps', causes || 'none reported', gapCount > 0)];
  if (bytes > unselected) {
    figures.push(figure('skipped', byteSize(skipped), 'trace skipped',
                        `${percent(skipped, bytes)} of ${byteSize(bytes)}`, skipped > 0));
  }
  if (cycles) {
    figures.push(figure('unattributed', grouped(cycles.unattributed), 'cycles unattributed',
                        `${percent(cycles.unattributed, cycles.total)}: tracing off, or gaps`));
  }
  if (missingImages > 0)
    figures.push(figure('missing', grouped(missingImages), 'images missing', 'listed below', true));
  return figures;
}

function showSummary() {
  document.title = `${fileName(report.input)} – tracedec report`;
  find('#input').append(report.input, ...report.filters.map(filter => element('code', filter)));
  makeSwitch(find('#weights'), report.weights, state.weight, weight => change('weight', weight));
  find('#figures').append(...weightFigures(), ...lossFigures());

  const {notes, warnings, gaps, missingImages} = report.ledger;
  find('#notes summary')
      .append('Summary and advice', warnings > 0 ? `, with ${counted(warnings, 'warning')}` : '');
  find('#notes ul').append(...notes.map(note => element('li', note)));
  find('#notes').open = warnings > 0 || missingImages > 0 || gaps.some(([cause]) => cause.endsWith('-image'));
}
