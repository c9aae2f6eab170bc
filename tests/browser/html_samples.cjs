// usage: html_samples.cjs AWKWARD CROWDED
// Looks at all the text of one report, and at what another has left out.

const {withPage} = require('./chromium.cjs');
const {view} = require('./html_view.cjs');

const [awkwardPath, crowdedPath] = process.argv.slice(2);

async function readAll(page, {figures, table, tipOf, texts}) {
  const tips = [await tipOf(page.locator('.track').first())];
  const sources = [];
  for (const frame of await page.locator('.frame').all()) tips.push(await tipOf(frame));
  for (const name of await page.locator('#functions .label').all()) {
    tips.push(await tipOf(name));
    await name.click();
    sources.push(await page.textContent('#source'));
  }
  return {
    figures: await figures(),
    weights: await texts('#weights button'),
    input: await page.textContent('#input'),
    lanes: await texts('.lane > span'),
    frames: await texts('.frame'),
    table: await table(),
    tips,
    sources,
    scripts: await page.locator('script').count(),
    strangers: await page.locator('img, marquee').count(),
  };
}

/** Whether the policy would hold if the page's own code went wrong. A data: address needs no network. */
const tryPolicy = page => page.evaluate(async () => {
  const outcome = action => action().then(() => 'allowed', () => 'refused');
  return [
    await outcome(() => fetch('data:,text')), await outcome(async () => document.body.innerHTML = '<p>')
  ];
});

withPage(async page => {
  const reader = view(page);
  const complaints = await reader.open(crowdedPath);
  const crowded = {
    figures: await reader.figures(),
    lanes: await reader.texts('.lane > span'),
    all: await reader.select(1.01),
    note: await page.innerText('#flames .note'),
    rootTip: await reader.tipOf(reader.frame('all')),
  };
  await reader.open(awkwardPath);
  const awkward = await readAll(page, reader);
  return {crowded, awkward, complaints: [...complaints], policy: await tryPolicy(page)};
});
