// usage: node bundle.cjs NODE_MODULES OUTPUT.cpp
// Joins page/ and the packages of the lock file into the template that page.h declares.

const {createHash} = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');

const [modules, output] = process.argv.slice(2);
// HTML turns CRLF into LF before it hashes a script.
const read = (...parts) => fs.readFileSync(path.join(...parts), 'utf8').replaceAll('\r\n', '\n');
const own = name => read(__dirname, 'page', name);
const locked = JSON.parse(read(__dirname, 'package-lock.json')).packages;

/** The package and all that it needs, each after its own needs. */
function withNeeds(name, found = new Set()) {
  for (const need in locked[`node_modules/${name}`].dependencies) withNeeds(need, found);
  return found.add(name);
}

function load(name) {
  const {version} = locked[`node_modules/${name}`];
  const manifest = path.join(modules, name, 'package.json');
  if (!fs.existsSync(manifest) || JSON.parse(read(manifest)).version !== version) {
    console.error(
        `${modules} lacks ${name} ${version}; make it with npm ci from ${__dirname}/package-lock.json`);
    process.exit(1);
  }
  const file = name === 'd3-flame-graph' ? 'd3-flamegraph.umd' : name;
  return {
    title: `${name} ${version}`,
    script: read(modules, name, 'dist', `${file}.min.js`),
    licence: read(modules, name, 'LICENSE'),
  };
}

function licences(packages) {
  const titles = new Map();
  for (const {title, licence} of packages) titles.set(licence, [...titles.get(licence) ?? [], title]);
  const escaped = text => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return [...titles]
      .map(([text, names]) => `<h3>${names.join(', ')}</h3><pre>${escaped(text)}</pre>`)
      .join('\n');
}

const packages = [...withNeeds('d3-flame-graph')].map(load);
const parts = ['common', 'summary', 'timeline', 'flames', 'functions', 'source', 'main'];
const script = [...packages.map(each => each.script), ...parts.map(part => own(`${part}.js`))].join(';\n');
if (/<\/script|<!--/i.test(script)) throw new Error('the script would end its own element');

const fillings = {
  STYLE: own('style.css'),
  SCRIPT: script,
  SCRIPT_HASH: createHash('sha256').update(script).digest('base64'),
  LICENCES: licences(packages),
};
const [before, after] =
    own('index.html')
        .split('@DOCUMENT@')
        .map(half => `R"template(${half.replace(/@(\w+)@/g, (_, key) => fillings[key])})template"`);
fs.writeFileSync(output, `#include "formats/html/page.h"

const std::string_view tracedec::html::before_document = ${before};
const std::string_view tracedec::html::after_document = ${after};
`);
