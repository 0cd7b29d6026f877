// Draws each <canvas data-plot>, whose data comes from apps/backoffice/plots.py.
(() => {
  // Lines differ in marker and dash as well as in colour.
  const COLOURS = {
    light: ["#4f46e5", "#c2410c", "#0f766e", "#be185d", "#a16207", "#0369a1", "#4d7c0f", "#57534e"],
    dark: ["#a5b4fc", "#fdba74", "#5eead4", "#f9a8d4", "#fde047", "#7dd3fc", "#bef264", "#d6d3d1"],
  };
  const MARKERS = ["circle", "rectRot", "triangle", "rect"];
  const DASHES = [[], [6, 3], [2, 3], [10, 3, 2, 3]];
  const plain = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
  const UNITS = {
    percent: (value) => `${+(value * 100).toFixed(1)}%`,
    money: (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 }),
    seconds: (value) => (value && value < 1 ? `${plain(value * 1000)} ms` : `${plain(value)} s`),
  };
  const range = ([low, high]) => `95% interval: ${UNITS.percent(low)} to ${UNITS.percent(high)}`;
  const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

  function theme() {
    const dark = document.documentElement.classList.contains("dark");
    return { colours: COLOURS[dark ? "dark" : "light"], text: dark ? "#9ca3af" : "#4b5563", grid: dark ? "#ffffff1a" : "#0000000f" };
  }

  function axis(look, options, ticks = {}) {
    return { grid: { color: look.grid }, border: { display: false }, ...options, ticks: { color: look.text, maxTicksLimit: 6, ...ticks } };
  }

  function stroke(ctx, ...corners) {
    ctx.beginPath();
    corners.forEach(([x, y]) => ctx.lineTo(x, y));
    ctx.stroke();
  }

  // Writes a label beside a point, on the first of the given lines where it covers no other.
  function labeller({ ctx, chartArea }) {
    const taken = [];
    ctx.font = `11px ${Chart.defaults.font.family}`;
    return (text, x, gap, lines) => {
      const width = ctx.measureText(text).width;
      const left = x + gap + width > chartArea.right ? x - gap - width : x + gap;
      const isFree = (y) => !taken.some((box) => Math.abs(box.y - y) < 12 && box.left < left + width + 6 && left < box.right + 6);
      const y = lines.find(isFree);
      if (y === undefined) return false;
      taken.push({ left, right: left + width, y });
      ctx.fillText(text, left, y);
      return true;
    };
  }

  function drawing(hook, paint) {
    return { id: hook, [hook](chart) { chart.ctx.save(); paint(chart); chart.ctx.restore(); } };
  }

  function intervals(plot, look) {
    return drawing("beforeDatasetsDraw", ({ ctx, scales: { x, y } }) => {
      const width = Math.min(x.width / plot.labels.length, 28);
      ctx.fillStyle = `${look.colours[0]}2e`;
      (plot.intervals ?? []).forEach((ends, index) => {
        const [low, high] = (ends ?? []).map((end) => y.getPixelForValue(end));
        if (ends) ctx.fillRect(x.getPixelForValue(index) - width / 2, high, width, low - high);
      });
    });
  }

  function changeMarks(plot, look) {
    return drawing("afterDatasetsDraw", (chart) => {
      const { ctx, chartArea: area, scales: { x } } = chart;
      const write = labeller(chart);
      // A mark at every run would hide the line, so many of them shrink to notches.
      const isCrowded = plot.changes.filter((changes) => changes.length).length > chart.width / 45;
      ctx.strokeStyle = ctx.fillStyle = look.text;
      ctx.setLineDash([3, 4]);
      for (let index = plot.changes.length - 1; index >= 0; index--) {
        const changes = plot.changes[index];
        const at = (x.getPixelForValue(index) + x.getPixelForValue(Math.max(index - 1, 0))) / 2;
        if (!changes.length) continue;
        const label = clip(changes[0], 28) + (changes.length > 1 ? ` +${changes.length - 1}` : "");
        const isLabelled = plot.intervals && !isCrowded && write(label, at, 4, [area.top - 10]);
        stroke(ctx, [at, area.top - (isLabelled ? 20 : 0)], [at, isCrowded ? area.top + 3 : area.bottom]);
      }
    });
  }

  function overTime(plot, look) {
    const show = UNITS[plot.unit] ?? plain;
    const datasets = plot.lines.map((line, index) => ({
      ...line,
      borderColor: look.colours[index],
      backgroundColor: look.colours[index],
      borderWidth: 2,
      borderDash: DASHES[index % 4],
      pointStyle: MARKERS[(index + (index >> 2)) % 4],
      pointRadius: plot.labels.length > 60 ? 0 : 3.5,
      clip: 8,
    }));
    const [min, max] = plot.span ?? (plot.intervals ? rateSpan(plot.intervals) : [0]);
    const footer = ([{ dataIndex }]) => [...(plot.intervals?.[dataIndex] ? [range(plot.intervals[dataIndex])] : []), ...plot.changes[dataIndex].slice(0, 6)];
    return {
      type: "line",
      data: { labels: plot.labels, datasets },
      plugins: [intervals(plot, look), changeMarks(plot, look)],
      options: {
        layout: { padding: { top: plot.intervals ? 24 : 4 } },
        interaction: { mode: "index", intersect: false },
        scales: {
          x: axis(look, { offset: true, grid: { display: false } }, { maxRotation: 0, maxTicksLimit: 12, autoSkipPadding: 16 }),
          y: axis(look, { min, max }, { callback: show, precision: plot.unit === "count" ? 0 : undefined }),
        },
        plugins: {
          legend: { display: !!plot.legend, position: "bottom", labels: { color: look.text, usePointStyle: true, boxHeight: 7 } },
          tooltip: { callbacks: { title: ([item]) => plot.labels[item.dataIndex].join(", "), label: (item) => `${item.dataset.label}: ${show(item.raw)}`, footer } },
        },
      },
    };
  }

  function rateSpan(all) {
    const lowest = Math.min(1, ...all.filter(Boolean).map(([low]) => low));
    return [lowest > 0.8 ? 0.8 : lowest > 0.5 ? 0.5 : 0, 1];
  }

  function scatter(plot, look) {
    const show = UNITS[plot.unit] ?? plain;
    const colour = (dot) => look.colours[dot.chosen ? 2 : 0];
    const whiskers = drawing("beforeDatasetsDraw", (chart) => {
      const { ctx, scales: { x, y } } = chart;
      const write = labeller(chart);
      for (const dot of plot.dots) {
        const [across, up] = [x.getPixelForValue(dot.x), y.getPixelForValue(dot.y)];
        ctx.strokeStyle = ctx.fillStyle = colour(dot);
        stroke(ctx, ...dot.interval.map((end) => [across, y.getPixelForValue(end)]));
        write(clip(dot.label, 30) + (dot.chosen ? ": recommended" : ""), across, 11, [4, 17, 30, 43].map((down) => up + down));
      }
    });
    const dataset = { data: plot.dots, clip: false, pointRadius: plot.dots.map((dot) => (dot.chosen ? 8 : 5)), pointHoverRadius: 9 };
    Object.assign(dataset, { backgroundColor: plot.dots.map(colour), pointStyle: plot.dots.map((dot) => MARKERS[+dot.chosen]) });
    const [min, max] = rateSpan(plot.dots.map((dot) => dot.interval));
    const titled = (text) => ({ display: true, text, color: look.text });
    return {
      type: "scatter",
      data: { datasets: [dataset] },
      plugins: [whiskers],
      options: {
        layout: { padding: { top: 10 } },
        scales: {
          x: axis(look, { min: 0, grace: "10%", title: titled(plot.across) }, { callback: show }),
          y: axis(look, { min, max, title: titled("Pass rate") }, { callback: UNITS.percent }),
        },
        plugins: {
          legend: { display: false },
          tooltip: { callbacks: { label: ({ raw }) => [`${raw.label}: ${UNITS.percent(raw.y)} at ${show(raw.x)}`, range(raw.interval)] } },
        },
      },
    };
  }

  const charts = new Map();

  function drawAll(again) {
    for (const [canvas, chart] of charts) {
      if (again || !canvas.isConnected) charts.delete(canvas) && chart.destroy();
    }
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    for (const canvas of document.querySelectorAll("canvas[data-plot]")) {
      if (charts.has(canvas)) continue;
      const plot = JSON.parse(canvas.dataset.plot);
      const config = (plot.dots ? scatter : overTime)(plot, theme());
      Object.assign(config.options, { animation: false, maintainAspectRatio: false });
      charts.set(canvas, new Chart(canvas, config));
    }
  }

  document.addEventListener("DOMContentLoaded", () => drawAll(false));
  document.addEventListener("htmx:afterSettle", () => drawAll(false));
  new MutationObserver(() => drawAll(true)).observe(document.documentElement, { attributeFilter: ["class"] });
})();
