'use strict';

// Text from the registry only ever becomes text nodes.

const MOST_ROWS = 200;
const TONES = {
  good: ['SERVING', 'JOIN', 'RETURN', 'UNCORDON', 'GUARD_OFF'],
  bad: ['EVICTED', 'STUCK', 'CRASHED', 'EVICTION', 'CRASH'],
  note: ['CORDONED', 'DRAINED', 'CORDON', 'DRAIN'],
};
const search = document.getElementById('search');
let answeredAt = null;
let latestRequest = 0;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Leaves alone what has not changed, so that a selection or the focus survives.
function show(id, children) {
  const parent = document.getElementById(id);
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

const say = (id, text) => show(id, [document.createTextNode(text)]);
const cell = (...children) => element('td', '', ...children);
const words = (name) => name.toLowerCase().replace('_', ' ');
const toneOf = (name) => Object.keys(TONES).find((tone) => TONES[tone].includes(name)) || 'warn';
const badge = (name) => element('span', `badge ${toneOf(name)}`, words(name));
const exact = (count) => count.toLocaleString('en');
const rounded = (value) => value.toLocaleString('en', {maximumSignificantDigits: 3});

function searchFor(text, label = text, className = '') {
  const button = element('button', className, label);
  button.dataset.search = text;
  return button;
}

function number(value, unit = '', tone = '') {
  return value ? element('td', `number ${tone}`, rounded(value) + unit) : element('td', 'number muted', '–');
}

function trafficCells(all) {
  const values = (field) => all.map((traffic) => traffic[field] || 0);
  const sum = (field) => values(field).reduce((left, right) => left + right, 0);
  return [number(sum('callsPerSecond')), number(sum('errorsPerSecond'), '', 'bad'),
    number(Math.max(0, ...values('p99Ms')), ' ms')];
}

function timeline(letters) {
  const runs = letters.match(/(.)\1*/g).map((run) => {
    const part = element('i', `mark-${run[0]}`);
    part.style.flexGrow = run.length;
    return part;
  });
  return element('div', 'timeline', ...runs);
}

function interfaceRow({traffic, listed, evicted}) {
  return element('tr', '', cell(searchFor(traffic.interface)), element('td', 'number', String(listed || 0)),
      number(evicted, '', 'bad'), ...trafficCells([traffic]));
}

function serverRow({address, state, detail = '', zone, tags = {}, traffic = [], timeline: letters}) {
  const facts = [...traffic.map((each) => each.interface), zone,
    ...Object.keys(tags).sort().map((key) => `${key}=${tags[key]}`)];
  return element('tr', '',
      cell(searchFor(address), element('div', 'muted', facts.filter(Boolean).join(' · '))),
      cell(badge(state), element('div', 'muted', detail)), ...trafficCells(traffic), cell(timeline(letters)));
}

function eventRow({time, kind, address, evidence = '', dryRun}) {
  return element('tr', '', element('td', 'time', new Date(time).toLocaleString('sv')), cell(badge(kind)),
      cell(address ? searchFor(address) : ''), cell((dryRun ? 'In a dry run: ' : '') + evidence));
}

function showBanners(banners, stale) {
  document.body.classList.toggle('stale', stale);
  show('banners', banners.map(([tone, text]) => element('div', `banner ${tone}`, text)));
}

function showStatus(status) {
  const {monitor, leader, stale, dryRun, guards = [], serversByState = {}, interfaces = [], servers = []} = status;
  const elected = leader === monitor ? 'elected' : `${leader || 'none'} is elected`;
  say('role', `monitor ${monitor} · ${elected}`);
  const banners = guards.filter((guard) => guard !== stale).map((guard) => ['warn', `Evicting nobody: ${guard}`]);
  if (stale) banners.unshift(['bad', `This may be out of date, and nobody is evicted: ${stale}`]);
  if (dryRun) banners.push(['note', 'Dry run: verdicts are recorded, and nothing is removed']);
  showBanners(banners, Boolean(stale));
  show('counts', Object.keys(serversByState).sort().map((state) =>
    searchFor(words(state), `${exact(serversByState[state])} ${words(state)}`, `badge ${toneOf(state)}`)));

  const note = (shown, all) => (shown < all ? `the first ${shown} of ${exact(all)}; search for the rest` : '');
  show('interfaces', interfaces.slice(0, 20).map(interfaceRow));
  say('interfaces-note', note(20, interfaces.length));
  show('servers', servers.map(serverRow));
  say('servers-note', servers.length ? note(servers.length, status.matches) : 'none');
  const seconds = parseFloat(status.timelineStep) * 60;
  say('span', `Heartbeats, last ${seconds < 120 ? `${rounded(seconds)} s` : `${rounded(seconds / 60)} min`}`);
}

async function call(method) {
  const response = await fetch(`roost.v1.Monitor/${method}`, {
    method: 'POST',
    headers: {'content-type': 'application/json'},
    body: JSON.stringify({search: search.value, limit: MOST_ROWS}),
    signal: AbortSignal.timeout(3000),
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.message);
  return reply;
}

async function refresh() {
  const request = ++latestRequest;
  try {
    const [status, {events = []}] = await Promise.all([call('GetStatus'), call('GetHistory')]);
    if (request !== latestRequest) return;
    answeredAt = new Date();
    showStatus(status);
    show('history', events.map(eventRow));
    say('history-note', events.length ? 'the latest first' : 'none');
  } catch (error) {
    if (request !== latestRequest) return;
    const since = answeredAt ? `This is as of ${answeredAt.toLocaleTimeString('sv')}. ` : '';
    showBanners([['bad', `${since}The monitor does not answer: ${error.message}`]], true);
  }
  setTimeout(() => request === latestRequest && refresh(), 1000);
}

search.addEventListener('input', refresh);
document.addEventListener('click', ({target}) => {
  if (!target.dataset.search) return;
  search.value = search.value === target.dataset.search ? '' : target.dataset.search;
  refresh();
});
refresh();
