// The chat page: who you are, what you see, and what you send.

import { button, drawBlocks, element, formatDate, isWebAddress } from "./blocks.js";

const $ = (id) => document.getElementById(id);
const workspace = await (await fetch("/page/workspace")).json();
const OFFLINE = "The local Slack is not answering. Is the demo still running?";

// Messages stay in place until they change, so an update never takes a button from under a finger.
const drawn = new Map();
let thread = null;
let watching = new AbortController();

function notify(text) {
  $("notice").textContent = text ?? "";
  $("notice").hidden = !text;
}

async function act(action, form) {
  const body = JSON.stringify({ user: $("person").value, channel: $("channel").value, ...form });
  const { error } = await fetch(`/page/${action}`, { method: "POST", body })
    .then((response) => response.json())
    .catch(() => ({ error: OFFLINE }));
  notify(error);
  return !error;
}

function confirmed(dialog) {
  for (const [id, text] of Object.entries({ title: "title", text: "text", yes: "confirm", no: "deny" })) {
    $(`confirm-${id}`).replaceChildren(drawBlocks([dialog[text]], workspace.names));
  }
  $("confirm-yes").className = `button ${dialog.style ?? "primary"}`;
  $("confirm").returnValue = "no";
  $("confirm").showModal();
  return new Promise((resolve) => {
    $("confirm").onclose = () => resolve($("confirm").returnValue === "yes");
  });
}

function drawContent(message) {
  return drawBlocks(message.blocks, workspace.names, async (place, pressed) => {
    if (pressed.confirm && !(await confirmed(pressed.confirm))) return;
    if (isWebAddress(pressed.url)) window.open(pressed.url, "_blank", "noreferrer");
    await act("click", { ts: message.ts, version: message.version, button: place });
  });
}

function drawFile(file) {
  const href = `/page/files/${file.id}`;
  if (!file.image) return Object.assign(element("a", "file", file.name), { href, download: file.name });
  const image = Object.assign(element("img", "file"), { src: href, alt: file.name });
  return Object.assign(element("a", "", image), { href, target: "_blank" });
}

function drawTools(message) {
  const { ts } = message;
  if (message.private) return element("span", "tools", button("dismiss", "Dismiss", () => act("dismiss", { ts })));
  const reply = button("reply", "Reply", () => replyIn(message.thread ?? ts));
  const shortcut = button("shortcut", "Rerun from this", () => act("shortcut", { ts }));
  return element("span", "tools", message.user !== workspace.bot && shortcut, reply);
}

function drawMessage(message) {
  const name = workspace.names[message.user] ?? message.user;
  const seat = workspace.people.findIndex((person) => person.id === message.user);
  const fromBot = message.user === workspace.bot;
  const avatar = element("div", "avatar", fromBot ? "↻" : name[0].toUpperCase());
  avatar.style.setProperty("--hue", 210 + seat * 67);
  const byline = element(
    "div",
    "byline",
    element("b", "", name),
    workspace.people[seat]?.bot && element("span", "badge", "APP"),
    element("time", "", formatDate(Number(message.ts), "time")),
    drawTools(message),
  );
  const node = element(
    "article",
    "message",
    message.private && element("div", "only-you", "Only visible to you"),
    avatar,
    element("div", "body", byline, drawContent(message), ...message.files.map(drawFile)),
  );
  node.classList.toggle("ephemeral", message.private);
  node.classList.toggle("from-bot", fromBot);
  node.dataset.ts = message.ts;
  return node;
}

function place(message) {
  const known = drawn.get(message.ts);
  if (known?.version === message.version) return;
  const node = drawMessage(message);
  const replies = known?.replies ?? element("div", "replies");
  const parent = drawn.get(message.thread);
  if (known) known.node.replaceWith(node);
  else if (parent) parent.replies.append(node);
  else $("messages").append(element("section", "thread", node, replies));
  drawn.set(message.ts, { node, replies, version: message.version });
}

function showModal(modal) {
  const shown = modal && `${modal.ts} ${modal.version}`;
  if (!modal) $("modal").close();
  if (!modal || $("modal").dataset.shown === shown) return;
  Object.assign($("modal").dataset, { shown, ts: modal.ts });
  $("modal-body").replaceChildren(drawContent(modal));
  if (!$("modal").open) $("modal").showModal();
  $("modal-body").scrollTop = 0;
}

function show(messages) {
  const scroller = $("scroller");
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  const present = new Set(messages.map((message) => message.ts));
  for (const [ts, { node }] of drawn) {
    if (present.has(ts)) continue;
    node.remove();
    drawn.delete(ts);
  }
  const inChannel = messages.filter((message) => !message.modal);
  const newest = inChannel.findLast((message) => !drawn.has(message.ts));
  inChannel.forEach(place);
  if (newest) drawn.get(newest.ts).node.scrollIntoView({ block: "nearest" });
  else if (atEnd) scroller.scrollTop = scroller.scrollHeight;
  showModal(messages.find((message) => message.modal));
}

async function watch() {
  watching.abort();
  watching = new AbortController();
  const { signal } = watching;
  const view = { user: $("person").value, channel: $("channel").value, after: "" };
  drawn.clear();
  $("messages").replaceChildren();
  $("welcome-title").textContent = `# ${workspace.names[view.channel]}`;
  while (!signal.aborted) {
    const news = await fetch(`/page/messages?${new URLSearchParams(view)}`, { signal })
      .then((response) => response.json())
      .catch(() => null);
    if (signal.aborted) return;
    if (news) {
      view.after = news.sequence;
      show(news.messages);
    } else {
      notify(OFFLINE);
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
}

function type(text) {
  $("text").value = text;
  $("text").style.height = "auto";
  $("text").style.height = `${$("text").scrollHeight}px`;
}

function replyIn(ts) {
  thread = ts;
  $("replying").hidden = !ts;
  $("text").placeholder = ts ? `@${workspace.names[workspace.bot]} help` : `${workspace.command} help`;
  $("text").focus();
}

function openStories(open) {
  document.body.classList.toggle("stories-open", open);
  $("stories-toggle").setAttribute("aria-expanded", open);
}

// A browser would otherwise break a line at the hyphens of a date or a flag.
function unbroken(command) {
  const parts = command.split(/(\s+)/).map((part) => (part.trim() ? element("span", "word", part) : part));
  return element("span", "", ...parts);
}

function drawStory(story) {
  const examples = story.commands.map((command) =>
    button("example", unbroken(command), () => {
      openStories(false);
      type(command);
      replyIn(command.startsWith("/") ? null : thread);
    }),
  );
  const about = story.about && element("p", "", story.about);
  return element("section", "story", element("h2", "", story.title), about, ...examples);
}

$("stories").append(...workspace.stories.map(drawStory));
$("person").append(...workspace.people.filter(({ bot }) => !bot).map(({ id, name }) => new Option(name, id)));
$("channel").append(...workspace.channels.map(({ id, name }) => new Option(`# ${name}`, id)));
if (workspace.airflow) {
  const { url, username, password } = workspace.airflow;
  $("airflow").href = url;
  $("airflow-login").append("Sign in as ", element("code", "", username), " with ", element("code", "", password));
  $("airflow-box").hidden = false;
}

$("person").onchange = watch;
$("channel").onchange = () => {
  replyIn(null);
  watch();
};
$("stories-toggle").onclick = () => openStories(!document.body.classList.contains("stories-open"));
$("leave-thread").onclick = () => replyIn(null);
$("modal-close").onclick = $("modal").oncancel = () => {
  $("modal").close();
  act("dismiss", { ts: $("modal").dataset.ts });
};
$("text").oninput = () => type($("text").value);
$("text").onkeydown = (event) => {
  // While an input method is composing, Enter picks a word.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("composer").requestSubmit();
};
$("composer").onsubmit = async (event) => {
  event.preventDefault();
  const text = $("text").value.trim();
  if (!text) return;
  type("");
  if (!(await act("send", { text, thread })) && !$("text").value) type(text);
};

replyIn(null);
watch();
