// Draws Block Kit. The server has already parsed mrkdwn, and every string becomes a text node.

const EMOJI = {
  white_check_mark: "✅", heavy_check_mark: "✔️", x: "❌", warning: "⚠️", no_entry: "⛔", no_entry_sign: "🚫",
  information_source: "ℹ️", hourglass: "⌛", hourglass_flowing_sand: "⏳", rotating_light: "🚨", lock: "🔒",
  red_circle: "🔴", large_green_circle: "🟢", large_yellow_circle: "🟡", white_circle: "⚪", question: "❓",
  arrows_counterclockwise: "🔄", double_vertical_bar: "⏸️", octagonal_sign: "🛑", snowflake: "❄️",
};
const DATE_FORMATS = {
  date_num: { year: "numeric", month: "2-digit", day: "2-digit" },
  time: { timeStyle: "short" },
  time_secs: { timeStyle: "medium" },
};

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

export function button(className, label, onClick) {
  const node = element("button", className, label);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

export function formatDate(seconds, token) {
  return new Date(seconds * 1000).toLocaleString([], DATE_FORMATS[token] ?? { dateStyle: "medium" });
}

export function isWebAddress(url) {
  return /^https?:\/\//i.test(url ?? "");
}

function link(node) {
  const anchor = element("a", "", node.text || node.url);
  if (isWebAddress(node.url)) Object.assign(anchor, { href: node.url, target: "_blank", rel: "noreferrer" });
  return anchor;
}

// `onPress` gets a button's place among the buttons of these blocks, and the button itself.
export function drawBlocks(blocks, names, onPress) {
  let buttons = 0;
  const mention = (sign, id) => element("span", "mention", sign + (names[id] ?? id));
  const parent = (tag, className) => (node) => element(tag, className, ...node.elements.map(draw));
  const drawers = {
    header: (node) => element("h3", "header", draw(node.text)),
    divider: () => element("hr"),
    context: parent("div", "context"),
    actions: parent("div", "actions"),
    section: (node) => {
      const fields = node.fields && element("div", "fields", ...node.fields.map(draw));
      return element("div", "section", element("div", "", draw(node.text), fields), draw(node.accessory));
    },
    button: (node) => {
      const place = buttons++;
      const drawn = button(`button ${node.style ?? ""}`, draw(node.text), () => onPress(place, node));
      drawn.dataset.actionId = node.action_id;
      return drawn;
    },
    rich_text: parent("div", "rich"),
    rich_text_section: parent("span", "paragraph"),
    rich_text_preformatted: parent("pre"),
    rich_text_quote: parent("blockquote"),
    rich_text_list: (node) => {
      const items = node.elements.map((item) => element("li", "", draw(item)));
      const list = element(node.style === "ordered" ? "ol" : "ul", "", ...items);
      list.style.marginLeft = `${(node.indent ?? 0) * 20}px`;
      list.start = (node.offset ?? 0) + 1;
      return list;
    },
    text: (node) => element("span", "", node.text),
    user: (node) => mention("@", node.user_id),
    usergroup: (node) => mention("@", node.usergroup_id),
    broadcast: (node) => mention("@", node.range),
    channel: (node) => mention("#", node.channel_id),
    emoji: (node) => element("span", "", EMOJI[node.name] ?? `:${node.name}:`),
    date: (node) => {
      const text = node.format.replace(/\{(\w+)\}/g, (_, token) => formatDate(node.timestamp, token));
      return element("span", "", text);
    },
    link,
  };

  function draw(node) {
    if (!node) return null;
    const drawn = drawers[node.type](node);
    for (const style of ["bold", "italic", "strike", "code"]) {
      // A string has methods named bold and strike, and a button's style is a string.
      if (node.style?.[style] === true) drawn.classList.add(style);
    }
    return drawn;
  }

  return element("div", "blocks", ...blocks.map(draw));
}
