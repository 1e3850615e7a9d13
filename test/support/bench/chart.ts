/** Line charts side by side, as one SVG. */

const PANEL = { width: 440, height: 320 };
const PLOT = { left: 76, right: 412, top: 76, bottom: 268 };
const INK = "#24292f";
const FAINT = "#57606a";

const text = (x, y, content, attributes = "") => `<text x="${x}" y="${y}" ${attributes}>${content}</text>`;

/** An axis runs from its first tick to its last. */
function scale({ ticks, log = false }, from, to) {
  const warp = log ? Math.log : Number;
  const [low, high] = [warp(ticks[0]), warp(ticks.at(-1))];
  return (value) => Number((from + ((warp(value) - low) / (high - low)) * (to - from)).toFixed(1));
}

function panel({ title, x, y, series }) {
  const [toX, toY] = [scale(x, PLOT.left, PLOT.right), scale(y, PLOT.bottom, PLOT.top)];
  const grid = y.ticks.flatMap((tick) => [
    `<path d="M${PLOT.left} ${toY(tick)}H${PLOT.right}" stroke="#d8dee4"/>`,
    text(PLOT.left - 8, toY(tick) + 4, y.format(tick), `text-anchor="end" fill="${FAINT}"`),
  ]);
  const lines = series.flatMap(({ name, color, points, dashed, marked = [] }, index) => {
    const stroke = `fill="none" stroke="${color}" stroke-width="2"${dashed ? ' stroke-dasharray="5 4"' : ""}`;
    const key = 16 + index * 220;
    return [
      `<path d="M${key} 50h22" ${stroke}/>`,
      text(key + 28, 54, name),
      `<polyline points="${points.map(([a, b]) => `${toX(a)},${toY(b)}`).join(" ")}" ${stroke}/>`,
      ...marked.map(([a, b]) => `<circle cx="${toX(a)}" cy="${toY(b)}" r="3.5" fill="${color}"/>`),
    ];
  });
  const centred = `text-anchor="middle" fill="${FAINT}"`;
  return [
    text(16, 26, title, 'font-size="15" font-weight="600"'),
    ...grid,
    ...x.ticks.map((tick) => text(toX(tick), PLOT.bottom + 18, x.format(tick), centred)),
    text((PLOT.left + PLOT.right) / 2, PLOT.bottom + 38, x.label, centred),
    ...lines,
  ];
}

export function chart(description, panels) {
  const [width, height] = [PANEL.width * panels.length, PANEL.height];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="system-ui, sans-serif" font-size="12" fill="${INK}">`,
    `<title>${description}</title>`,
    `<rect width="${width}" height="${height}" rx="6" fill="#fff"/>`,
    ...panels.flatMap((one, index) => [`<g transform="translate(${index * PANEL.width})">`, ...panel(one), "</g>"]),
    "</svg>\n",
  ].join("\n");
}
