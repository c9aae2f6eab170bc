// usage: html_tour.cjs WHOLE LOSSY UNTIMED
// Uses each control of three reports of the demo program.

const {withPage} = require('./chromium.cjs');
const {view} = require('./html_view.cjs');

const [wholePath, lossyPath, untimedPath] = process.argv.slice(2);

async function tourFlames(page, {frame, shareOf, tipOf, texts}) {
  const primes = 'demo::count_primes';
  const hueOf = async name => Number(/\d+/.exec(await frame(name).locator('rect').getAttribute('fill')));
  const seen = {
    share: await shareOf(primes),
    tip: await tipOf(frame(primes)),
    inlinedTip: await tipOf(frame('demo::Random::below')),
    hues: [await hueOf(primes), await hueOf('demo::Random::below')],
  };
  await page.click('#weights >> text=cycles');
  seen.cycleShare = await shareOf(primes);
  await frame('demo::median').click();
  seen.zoomed = {
    share: await shareOf('demo::median'),
    others: await frame(primes).count(),
    source: await texts('#chosen')
  };
  await page.click('#weights >> text=instructions');
  seen.zoomed.afterSwitch = await shareOf('demo::median');
  await page.click('#unzoom');
  seen.unzoomed = await shareOf(primes);
  for (const query of ['QUICKSORT', '/^demo::count_p.imes$/', '/(/']) {
    await page.fill('#search', query);
    seen[query] = [await page.innerText('#matched'), await page.locator('rect[fill*=match]').count()];
  }
  return seen;
}

async function tourTable(page, {table, source, texts}) {
  const seen = {written: await table()};
  await page.click('#functions th >> text=calls');
  seen.byCalls = await table();
  await page.click('#functions th >> text=calls');
  seen.byCallsUp = await table();
  await page.click('text=real only');
  seen.real = await table();
  await page.fill('#filter', 'primes');
  seen.filtered = await table();
  await page.click('#functions tbody tr');
  seen.source = await source();
  await page.click('.callee');
  seen.callee = await texts('#chosen');
  await page.click('#back');
  seen.back = await texts('#chosen');
  return seen;
}

async function tourGaps(page, {figures, tipOf, texts}) {
  const gaps = [];
  for (const gap of await page.locator('.gap').all())
    gaps.push({tip: await tipOf(gap.locator('i')), left: (await gap.boundingBox()).x});
  return {
    figures: await figures(),
    gaps,
    hint: await page.innerText('#timeline .hint'),
    advice: await texts('.advice')
  };
}

withPage(async page => {
  const reader = view(page);
  const complaints = await reader.open(wholePath);
  const whole = {
    figures: await reader.figures(),
    lanes: await reader.texts('.lane > span'),
    all: await reader.select(1.01),
    half: await reader.select(0.5),
    flames: await tourFlames(page, reader),
    table: await tourTable(page, reader),
    licences: await reader.texts('#licences h3'),
  };
  await reader.open(lossyPath);
  const lossy = await tourGaps(page, reader);
  await reader.open(untimedPath);
  return {whole, lossy, untimed: await tourGaps(page, reader), complaints};
});
