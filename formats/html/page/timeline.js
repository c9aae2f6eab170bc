// A lane for each thread: its work, stacked by function, and its gaps.

function showTimeline() {
  const {hasTime, columnWidth, columnCount, untimed, lanes} = report.timeline;
  const start = BigInt(report.timeline.start);
  const length = columnWidth * columnCount;
  const unit = report.weights.includes('samples') ? 'sample' :
      report.timeline.ofCalls                     ? 'nanosecond' :
                                                    'instruction';
  const series = [...report.timeline.functions, [null, 'others']].map(
      ([number, label], i, all) => ({
        number,
        label: number === null ? label : titleOf(number),
        color: i + 1 < all.length ? `var(--series-${i})` : 'var(--others)'
      }));

  const across = place => `${100 * place / length}%`;

  function seconds(place) {
    const digits = String(start + BigInt(place)).padStart(10, '0');
    return `${digits.slice(0, -9)}.${digits.slice(-9)}`;
  }

  function swatch(color) {
    const made = element('i');
    made.style.background = color;
    return made;
  }

  function nameOf({comm, tid, cpu, threads}) {
    if (threads > 1) return counted(threads, 'other thread');
    return [comm || (tid && 'thread'), tid, cpu !== null && `CPU ${cpu}`].filter(Boolean).join(' ') ||
        'unknown thread';
  }

  /** Of the threads' own lanes. A few columns may be higher, so that one spike does not flatten the rest. */
  function fullHeight(some) {
    const heights = some.flatMap(lane => lane.columns.map(column => sumOf(column.slice(1))));
    heights.sort((a, b) => b - a);
    return Math.min(heights[0], 1.5 * heights[Math.floor(heights.length / 50)]);
  }

  function drawColumns(track, lane, height) {
    const paths = series.map(() => '');
    for (const [index, ...work] of lane.columns) {
      const sum = sumOf(work);
      const leastHeight = 6;
      const scale = Math.max(leastHeight, Math.min(100, 100 * sum / height)) / sum;
      let top = 100;
      work.forEach((part, i) => {
        top -= part * scale;
        if (part > 0) paths[i] += `M${index} ${top.toFixed(2)}h1v${(part * scale).toFixed(2)}h-1z`;
      });
    }
    d3.select(track)
        .append('svg')
        .attr('viewBox', `0 0 ${columnCount} 100`)
        .attr('preserveAspectRatio', 'none')
        .selectAll('path')
        .data(paths)
        .join('path')
        .attr('d', path => path)
        .style('fill', (_, i) => series[i].color);
  }

  function drawMark([from, to, count, cause, place]) {
    const mark = element('div.gap', element('i'));
    Object.assign(mark.style, {left: across(from), width: across(Math.min(to, length) - from)});
    Object.assign(mark.dataset, {cause, count});
    mark.firstChild.onpointermove = event => {
      event.stopPropagation();
      showTip(event, element('p.name.loss', count > 1 ? `${grouped(count)} gaps: ` : 'Gap: ', cause),
              element('p', count > 1 && 'The first: ', place),
              count === 1 && to > from && element('p.faint', `No flow for ${duration(to - from)}`));
    };
    return mark;
  }

  function columnAt(event, track) {
    const {left, width} = track.getBoundingClientRect();
    return Math.max(0, Math.min(columnCount - 1, Math.floor((event.clientX - left) / width * columnCount)));
  }

  function showColumnTip(event, lane, index) {
    const [, ...work] = lane.columns.find(column => column[0] === index) ?? [];
    const sum = sumOf(work);
    const place = index * columnWidth;
    const when = hasTime ? `${duration(columnWidth)} from ${seconds(place)}` :
                           `from ${unit} ${grouped(start + BigInt(place))}`;
    const parts = work.map((part, i) => ({part, ...series[i]})).filter(({part}) => part > 0);
    const row = ({part, color, label}) =>
        element('tr', element('td.number', percent(part, sum)), element('td', swatch(color), label));
    showTip(event, element('p.name', nameOf(lane)), element('p.faint', `${counted(sum, unit)}, ${when}`),
            element('table', parts.sort((a, b) => b.part - a.part).map(row)));
  }

  function drawLane(lane, height) {
    const track = element('div.track');
    drawColumns(track, lane, height);
    track.append(...lane.marks.map(drawMark));
    track.onpointermove = event => showColumnTip(event, lane, columnAt(event, track));
    track.onpointerleave = hideTip;
    return element('div.lane', Object.assign(element('span', nameOf(lane)), {title: nameOf(lane)}), track);
  }

  function drawAxis() {
    const offset = hasTime ? 0 : Number(start);
    const ticks = d3.ticks(offset, offset + 0.95 * length, 8).filter(Number.isInteger).map(value => {
      const text = d3.format('~s')(hasTime ? value / 1e9 : value);
      const tick = element('span', hasTime ? text.replace(/[nµm]?$/, ' $&s') : text);
      tick.style.left = across(value - offset);
      return tick;
    });
    return element('div.axis', element('span', hasTime ? `${seconds(0)} s +` : `${unit}s`),
                   element('div', ticks));
  }

  /** Dragging gives whole columns, as an option for the next run. */
  function allowSelection(host) {
    const band = element('div.band');
    const overlay = element('div.overlay', band);
    host.append(overlay);
    const [text, option, copy] = find('#window').children;
    copy.onclick = () => {
      getSelection().selectAllChildren(option);
      navigator.clipboard?.writeText(option.textContent).catch(() => {});
    };
    const show = isShown => band.hidden = find('#window').hidden = !isShown;
    show(false);

    function select(first, last) {
      const [from, to] = [first * columnWidth, (last + 1) * columnWidth];
      const inside = lanes.flatMap(lane => lane.columns.filter(([index]) => first <= index && index <= last));
      const work = sumOf(inside.map(column => sumOf(column.slice(1))));
      Object.assign(band.style, {left: across(from), width: across(to - from)});
      text.textContent = `${counted(work, unit)} in ${duration(to - from)}`;
      option.textContent = `--time ${seconds(from)},${seconds(to - 1)}`;
      show(true);
    }

    let anchor = null;
    host.onpointerdown = event => {
      if (event.button !== 0 || !event.target.closest('.track')) return;
      anchor = columnAt(event, overlay);
      host.setPointerCapture(event.pointerId);
      show(false);
    };
    host.onpointermove = event => {
      if (anchor === null) return;
      const column = columnAt(event, overlay);
      select(Math.min(anchor, column), Math.max(anchor, column));
    };
    host.onlostpointercapture = () => anchor = null;
  }

  function drawLegendEntry({number, label, color}) {
    if (number === null) return element('span', swatch(color), label);
    return button('button', [swatch(color), label], () => goToSource(number));
  }

  const host = find('#lanes');
  if (lanes.length === 0) {
    host.append(element('p.empty', 'This input has no flow, samples or gaps to put on a timeline.'));
    return;
  }
  const height = fullHeight(lanes.filter(lane => lane.threads === 1));
  host.style.setProperty('--lane', `${Math.max(18, Math.min(64, Math.floor(160 / lanes.length)))}px`);
  host.append(...lanes.map(lane => drawLane(lane, lane.threads > 1 ? fullHeight([lane]) : height)),
              drawAxis());
  if (hasTime) allowSelection(host);

  find('#timeline .hint').textContent = hasTime ? `${unit}s over time; drag for a --time window` :
                                                  `This input has no time, so the axis counts ${unit}s`;
  const isDrawn = (_, i) => lanes.some(lane => lane.columns.some(column => column[i + 1] > 0));
  find('#legend').append(...series.filter(isDrawn).map(drawLegendEntry));
  if (lanes.some(lane => lane.marks.length > 0))
    find('#legend').prepend(element('span', swatch('var(--loss)'), 'gap'));
  find('#timeline .note').textContent = [
    untimed > 0 && `Not drawn: ${counted(untimed, unit)} from before a thread's first timestamp.`,
    report.filters.length > 0 && `${report.filters.join(' ')} does not apply to the timeline.`,
  ].filter(Boolean).join(' ');
}
