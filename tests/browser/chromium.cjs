// Opens pages in the headless Chromium that is on PATH, or that CHROMIUM names.

const {execFileSync} = require('node:child_process');
const {chromium} = require('playwright-core');

/// Gives `use` a page that has no network, and prints what it returns as JSON, with the page's `errors` and
/// the `requests` that it made for anything but files.
exports.withPage = async use => {
  const found = () => execFileSync('sh', ['-c', 'command -v chromium'], {encoding: 'utf8'}).trim();
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? found(),
    args:
        ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
  });
  try {
    const context = await browser.newContext({offline: true, viewport: {width: 1280, height: 900}});
    const page = await context.newPage();
    const errors = [];
    const requests = [];
    page.on('pageerror', error => errors.push(error.message));
    await page.route(/^(https?|wss?):/, route => {
      requests.push(route.request().url());
      return route.abort();
    });
    console.log(JSON.stringify({...await use(page), errors, requests}));
  } finally {
    await browser.close();
  }
};
