const { charts, backdrops } = JSON.parse(document.getElementById("data").textContent);
const CONFIG = { displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };
const MARGIN = { l: 44, r: 8, t: 26, b: 72 };
const LAYOUT = {
  margin: MARGIN,
  font: { family: "system-ui, sans-serif", size: 12, color: "#3c4754" },
  hovermode: "closest",
  showlegend: false,
  // On a touch screen a drag has to scroll the page.
  dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
};
const chosen = new Map(); // by menu, for the whole page, so that all plans show the same floor

// Each menu offers what the menus before it leave.
function chosenView(views, menus) {
  for (const [name, select] of menus) {
    const entries = [...new Set(views.map((view) => view.choice[name]))];
    select.replaceChildren(...entries.map((entry) => new Option(entry, entry)));
    select.value = entries.includes(chosen.get(name)) ? chosen.get(name) : entries[0];
    views = views.filter((view) => view.choice[name] === select.value);
  }
  return views[0];
}

// A plan is as tall as its shape asks, within reason.
function height({ xaxis, yaxis, height = 340 }, width) {
  if (!yaxis?.scaleanchor) return height;
  const shape = (yaxis.range[1] - yaxis.range[0]) / (xaxis.range[1] - xaxis.range[0]);
  return Math.min(Math.max((width - MARGIN.l - MARGIN.r) * shape, 140), 560) + MARGIN.t + MARGIN.b;
}

const painters = [...document.querySelectorAll("figure")].map((figure, i) => {
  const { views, layout } = charts[i];
  const area = figure.querySelector(".chart");
  const menus = Object.keys(views[0].choice).map((name) => [name, document.createElement("select")]);
  for (const [name, select] of menus) {
    figure.querySelector(".menus").appendChild(document.createElement("label")).append(name, select);
    select.onchange = () => {
      chosen.set(name, select.value);
      paint();
    };
  }
  let shown, width;
  return () => {
    const view = chosenView(views, menus);
    if (view === shown && width === area.clientWidth) return;
    [shown, width] = [view, area.clientWidth];
    const backdrop = backdrops[view.backdrop];
    const whole = structuredClone({ ...LAYOUT, ...backdrop.layout, ...layout });
    if (view.window) [whole.xaxis.range, whole.yaxis.range] = structuredClone(view.window);
    figure.querySelector("figcaption").textContent = `${view.caption} ${backdrop.note}`;
    Plotly.newPlot(
      area,
      [...backdrop.traces, ...view.traces],
      { ...whole, width, height: height(whole, width) },
      CONFIG,
    );
  };
});

for (const more of document.querySelectorAll(".more")) {
  more.querySelector("button").onclick = () => {
    const grid = more.previousElementSibling;
    grid.querySelector("[hidden]").hidden = false;
    grid.classList.add("whole");
    grid.tabIndex = 0;
    grid.focus();
    more.remove();
  };
}

function paint() {
  for (const painter of painters) painter();
}
addEventListener("resize", paint);
paint();
