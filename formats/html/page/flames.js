// The flame graph, with the root on top.

// The library animates each new frame whatever its settings, which is slow with thousands of them.
d3.selection.prototype.transition = function() {
  const same = () => this;
  return Object.assign(this, {duration: same, delay: same, ease: same});
};

function showFlames() {
  const host = find('#graph');
  const frames = report.flames.frames.map(([caller, number, isInlined, self, total]) =>
                                              ({caller, number, isInlined, self, total, callees: []}));
  const root = Object.assign(frames[0], {number: null});
  for (const frame of frames.slice(1)) frames[frame.caller].callees.push(frame);

  // What has no frame of its own gets one in common, so that it does not pass for its caller's own work.
  const rests = frames.flatMap(frame => {
    const total = frame.total.map((all, i) => all - frame.self[i] -
                                      sumOf(frame.callees.map(callee => callee.total[i])));
    if (!total.some(rest => rest > 0)) return [];
    frame.callees.push({number: null, self: total, total, callees: []});
    return [total];
  });

  const labelOf = frame => frame === root ? 'all' :
      frame.number === null               ? '[left out]' :
                                            titleOf(frame.number);
  let zoomed = root;
  let matches = () => false;
  let chart = null;

  function colorOf({data: {frame}, highlight}) {
    if (highlight) return 'var(--match)';
    if (frame.number === null) return 'var(--plain-frame)';
    let hash = 0;
    for (const letter of labelOf(frame).slice(0, 60)) hash = (hash * 31 + letter.codePointAt(0)) % 9973;
    const hue = frame.isInlined ? 185 + hash % 30 : 14 + hash % 30;
    return `hsl(${hue} var(--frame-saturation) calc(var(--frame-lightness) + ${hash % 7}%))`;
  }

  /** The library marks the objects that it is given, so each drawing has its own. */
  function treeOf(frame) {
    const callees = frame.callees.filter(callee => callee.total[state.weight] > 0);
    callees.sort((a, b) => b.total[state.weight] - a.total[state.weight]);
    return {frame, name: labelOf(frame), value: frame.total[state.weight], children: callees.map(treeOf)};
  }

  /** In pixels. A browser is slow with many thousands of frames. */
  function narrowestFrame(width) {
    const mostFrames = 2000;
    const totals = frames.map(frame => frame.total[state.weight]).sort((a, b) => b - a);
    return Math.max(1, Math.min(20, width * (totals[mostFrames] ?? 0) / totals[0]));
  }

  /** In a narrow frame, the end of a qualified name says more than its beginning. */
  function fittedName({data: {name}, x0, x1}) {
    const letterWidth = 6.5;
    const room = ((x1 - x0) * chart.width() - 8) / letterWidth;
    const parts = name.split('::');
    while (parts.length > 1 && parts.join('::').length > room) parts.shift();
    return parts.join('::');
  }

  /** A thin tower of frames is not worth the height of the screen, so it scrolls. */
  function fitHeight(tree) {
    const wide = tree.descendants().filter(node => node.x1 - node.x0 > 0.03);
    host.style.setProperty('--rows', Math.max(12, d3.max(wide, node => node.depth) + 3));
  }

  function showMatches(found, sum, whole) {
    find('#matched').value =
        find('#search').value && `${percent(sum, whole)} in ${counted(found.length, 'frame')}`;
  }

  function onZoom(node) {
    zoomed = node.data.frame;
    fitHeight(node.ancestors().at(-1));
    find('#unzoom').hidden = zoomed === root;
    find('#to-source').hidden = zoomed.number === null;
    if (zoomed.number !== null) change('chosen', zoomed.number);
  }

  function draw() {
    chart?.destroy();
    chart = null;
    host.replaceChildren();
    if (!root.total[state.weight]) {
      host.append(
          element('p.empty', `No ${report.weights[state.weight]} to show: the summary above says why.`));
      return;
    }
    // The library shows a tooltip of its own unless it is given one.
    const noTip = Object.assign(() => {}, {show() {}, hide: hideTip});
    chart = flamegraph.default()
                .width(host.clientWidth)
                .cellHeight(19)
                .inverted(true)
                .resetHeightOnZoom(true)
                .minFrameSize(narrowestFrame(host.clientWidth))
                .tooltip(noTip)
                .getName(fittedName)
                .setColorMapper(colorOf)
                .setSearchMatch(({data}) => data.frame.number !== null && matches(data.name))
                .setSearchHandler(showMatches)
                .onClick(onZoom);
    const tree = d3.select(host).datum(treeOf(root)).call(chart).datum();
    fitHeight(tree);
    if (find('#search').value) chart.search();
    if (zoomed === root) return;
    const chosen = state.chosen;
    chart.zoomTo(tree.find(node => node.data.frame === zoomed) ?? tree);
    change('chosen', chosen);
  }

  host.onpointermove = event => {
    const frame = event.target.closest('.frame')?.__data__.data.frame;
    if (!frame) return hideTip();
    if (frame.number !== null) return showFunctionTip(event, frame.number, frame.isInlined, frame);
    showTip(event, element('p.name', frame === root ? 'All' : 'Callees too small or too deep for this page'),
            weightTable(frame));
  };
  host.onpointerleave = hideTip;
  find('#search').oninput = ({target: {value}}) => {
    matches = value ? matcher(value) : () => false;
    chart?.search();
  };
  find('#unzoom').onclick = () => chart?.resetZoom();
  find('#to-source').onclick = () => goToSource(zoomed.number);

  function showNote() {
    const {foldedFrom} = report.flames;
    const rest = report.sum.map((_, i) => sumOf(rests.map(weights => weights[i])));
    find('#flames .note').textContent = [
      foldedFrom !== null && `From depth ${foldedFrom} on, recursive calls are folded into one frame.`,
      rest[state.weight] > 0 &&
          `${shareOf(rest)} lies in frames too small or too deep for this page, shown as [left out]; ` +
              'their callers\' totals are exact, and --within FUNCTION gives more of one part.',
    ].filter(Boolean).join(' ');
  }

  draw();
  showNote();
  onChange('weight', draw);
  onChange('weight', showNote);
  addEventListener('resize', () => chart?.width() !== host.clientWidth && draw());
}
