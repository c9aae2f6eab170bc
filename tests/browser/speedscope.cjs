// Opens files in speedscope, and gives for each the title, and each profile's name and Sandwich table.
// Usage: speedscope.cjs FILE...; with SCREENSHOTS set to a folder, it saves a picture of each there.

const fs = require('node:fs');
const path = require('node:path');
const {pathToFileURL} = require('node:url');
const {withPage} = require('./chromium.cjs');

const home = path.join(path.dirname(require.resolve('speedscope/package.json')), 'dist/release/index.html');

/// The table has rows only for what is in view.
const rowsOf = page => page.$$eval('tr:not([title]):has(td)', rows => Object.fromEntries(rows.map(row => {
  const [total, self, name] = [...row.cells].map(cell => cell.textContent);
  return [name, {total: total.split(' ')[0], self: self.split(' ')[0]}];
})));

const painted = page =>
    page.evaluate(() => new Promise(done => requestAnimationFrame(() => setTimeout(done))));

async function open(page, file) {
  await page.goto(pathToFileURL(home).href);
  await page.setInputFiles('#file', file);
  await page.getByText(/Time Order|Something went wrong/).first().waitFor();
  if (await page.getByText('Something went wrong').count() > 0) throw new Error(`cannot open ${file}`);
  await painted(page);
  if (process.env.SCREENSHOTS)
    await page.screenshot({path: path.join(process.env.SCREENSHOTS, `${path.basename(file)}.png`)});

  await page.getByText('Sandwich').click();
  await page.locator('tr:not([title]):has(td)').first().waitFor();
  const count = JSON.parse(fs.readFileSync(file, 'utf8')).profiles.length;
  for (let i = 1; i < count; i++) await page.keyboard.press('p');
  const profiles = {};
  for (let i = 0; i < count; i++) {
    await painted(page);
    const name = await page.getByText('Time Order')
                     .evaluate(tab => tab.parentNode.parentNode.innerText.match(/.*, by [^(\n]*/)[0]);
    profiles[name.trim()] = await rowsOf(page);
    await page.keyboard.press('n');
  }
  return {title: await page.title(), profiles};
}

withPage(async page => {
  const files = [];
  for (const file of process.argv.slice(2)) files.push(await open(page, file));
  return {files};
});
