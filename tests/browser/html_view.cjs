// What a reader sees of an HTML report, and the things that they do with it.

exports.view = page => {
  const texts = selector => page.locator(selector).allTextContents();
  // A narrow frame has only the end of its name.
  const frame = name =>
      page.locator('#graph .frame', {hasText: new RegExp(`(^|::)${name.split('::').at(-1)}$`)}).first();
  const rows = selector =>
      page.$$eval(selector, all => all.map(row => [...row.cells].map(cell => cell.textContent)));
  return {
    texts,
    frame,
    rows,
    async open(path) {
      // The page's own policy reports what it blocks on the console.
      const complaints = [];
      page.on('console', message => complaints.push(message.text()));
      await page.goto(require('node:url').pathToFileURL(path).href);
      // Drawn last. Without this check, each later step would wait for its timeout.
      if (await page.locator('#source .scroll > *').count() === 0) throw new Error(`${path} was not drawn`);
      return complaints;
    },
    figures: () => page.$$eval(
        '[data-figure]',
        all => Object.fromEntries(all.map(
            each => [each.dataset.figure, [...each.children].slice(1).map(part => part.textContent)]))),
    /** Each row has its cells under their headings. */
    table: () => page.$eval(
        '#functions table',
        ({rows: [head, ...body]}) => body.map(
            row => Object.fromEntries([...row.cells].map(
                (cell,
                 i) => [head.cells[i].textContent, (cell.querySelector('.label') ?? cell).textContent])))),
    source: () => rows('#source tbody tr'),
    /** Of the whole graph's width. */
    shareOf: name => frame(name).evaluate(each => each.querySelector('rect').getBoundingClientRect().width /
                                              each.ownerSVGElement.clientWidth),
    async tipOf(locator) {
      await locator.hover();
      return (await page.innerText('#tip')).replace(/\s+/g, ' ');
    },
    /** From the start of the timeline to `share` of its width. */
    async select(share) {
      const {x, y, width, height} = await page.locator('.track').first().boundingBox();
      await page.mouse.move(x + 1, y + height / 2);
      await page.mouse.down();
      await page.mouse.move(x + share * width, y + height / 2);
      await page.mouse.up();
      return texts('#window > :not(button)');
    },
  };
};
