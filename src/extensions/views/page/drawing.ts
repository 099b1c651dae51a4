// Says how Chart.js is to draw a plot.
import {
  ArcElement,
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartConfiguration,
  Filler,
  LinearScale,
  LineController,
  LineElement,
  PieController,
  PointElement,
  type Scale,
  ScatterController,
  Tooltip,
} from "chart.js";
import type { ChartConfig } from "../config.js";
import { bandsOf } from "./bands.js";
import { shortened } from "./labels.js";
import { tickText } from "./numbers.js";
import type { Plot } from "./plot.js";
import { colorOf } from "./theme.js";

Chart.register(BarController, LineController, PieController, ScatterController);
Chart.register(ArcElement, BarElement, LineElement, PointElement, CategoryScale, LinearScale, Filler, Tooltip);

/** Roughly, in pixels. */
const CHARACTER_WIDTH = 7;

interface Drawing {
  config: ChartConfig;
  plot: Plot;
  /** The indexes of the series that the reader has turned off. */
  hidden: number[];
  width: number;
  locale?: string;
}

export const seriesColor = (index: number) => `--series-${index + 1}`;

const longestTick = ({ categories }: Plot) => categories.reduce((most, { tick }) => Math.max(most, tick.length), 0);
const tickWidth = (plot: Plot) => longestTick(plot) * CHARACTER_WIDTH + 16;

/** Bars lie on their side when their names would not fit under them. Dates and amounts can skip some instead. */
export function isSideways({ config, plot, width }: Drawing): boolean {
  const isNamed = plot.x.kind === "text" || !plot.x.format;
  return config.type === "bar" && isNamed && tickWidth(plot) * plot.categories.length > width - 50;
}

/** Sets the host's font and colours as the defaults, and gives the options that every chart has. */
function themed() {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.color = colorOf("--color-text-secondary");
  Chart.defaults.borderColor = colorOf("--color-border-tertiary");
  const text = colorOf("--color-text-primary");
  const tooltip = {
    backgroundColor: colorOf("--color-background-primary"),
    borderColor: colorOf("--color-border-primary"),
    borderWidth: 1,
    titleColor: text,
    bodyColor: text,
    padding: 8,
    boxPadding: 4,
    usePointStyle: true,
  };
  return { options: { animation: false, maintainAspectRatio: false } as const, tooltip };
}

function pie({ plot, hidden }: Drawing): ChartConfiguration<"pie"> {
  const { options, tooltip } = themed();
  const backgroundColor = plot.series.map((_, index) => colorOf(seriesColor(index)));
  const data = plot.series.map(({ points }, index) => (hidden.includes(index) ? 0 : (points[0]?.y ?? 0)));
  const borderColor = colorOf("--color-background-primary");
  const label = ({ dataIndex }: { dataIndex: number }) => plot.series[dataIndex]?.points[0]?.text;
  return {
    type: "pie",
    data: {
      labels: plot.series.map((series) => series.label),
      datasets: [
        { data, backgroundColor, hoverBackgroundColor: backgroundColor, borderColor, hoverBorderColor: borderColor },
      ],
    },
    options: { ...options, plugins: { tooltip: { ...tooltip, callbacks: { label } } } },
  };
}

function categoryAxis(drawing: Drawing) {
  const { config, plot, width, locale } = drawing;
  const isScatter = config.type === "scatter";
  const title = config.titles?.x ?? plot.x.label;
  const common = {
    stacked: config.type === "bar" && plot.isStacked,
    grid: { display: isScatter },
    title: { display: title !== "", text: title },
  };
  const ticks = { maxRotation: 0, autoSkipPadding: isSideways(drawing) ? 0 : 12 };
  if (!plot.isContinuous) {
    const most = Math.max(12, Math.floor(width / 3 / CHARACTER_WIDTH));
    const labels = shortened(
      plot.categories.map(({ tick }) => tick),
      most,
    );
    return { ...common, type: "category", labels, offset: config.type === "bar" || isScatter, ticks } as const;
  }
  const linear = { ...common, type: "linear", bounds: isScatter ? "ticks" : "data" } as const;
  if (plot.x.kind !== "date") {
    const callback = (value: number | string, _: number, all: { value: number }[]) =>
      plot.x.format ? tickText(Number(value), all, plot.x, locale) : String(Number(Number(value).toPrecision(15)));
    const precision = plot.categories.every(({ at }) => Number.isInteger(at)) ? 0 : undefined;
    return { ...linear, ticks: { ...ticks, precision, callback } };
  }
  // The ticks are dates from the data, as far apart as their labels need, so that none depends on a time zone.
  const labels = new Map(plot.categories.map(({ at, tick }) => [at, tick]));
  return {
    ...linear,
    bounds: "data" as const,
    afterBuildTicks(axis: Scale) {
      const gap = ((axis.max - axis.min) * tickWidth(plot)) / Math.max(1, width - 80);
      axis.ticks = [];
      for (const value of labels.keys())
        if (value - (axis.ticks.at(-1)?.value ?? Number.NEGATIVE_INFINITY) >= gap) axis.ticks.push({ value });
    },
    ticks: { ...ticks, autoSkip: false, callback: (value: number | string) => labels.get(Number(value)) },
  };
}

function withAxes(
  drawing: Drawing,
): ChartConfiguration<"bar" | "line" | "scatter", { x: number | null; y: number | null }[]> {
  const { config, plot, hidden, width, locale } = drawing;
  const { type } = config;
  const { options, tooltip } = themed();
  const sideways = isSideways(drawing);
  const { isStacked } = plot;
  const bands = type === "line" || type === "area" ? bandsOf(plot, hidden) : undefined;
  // Dots tell the rows from what is drawn between them.
  const hasDots = plot.categories.length * 16 < width || (isStacked && plot.isContinuous);
  const datasets = plot.series.map(({ label, points }, index) => {
    const color = colorOf(seriesColor(index));
    const opacity = { bar: 1, line: 1, pie: 1, area: isStacked ? 0.5 : 0.2, scatter: 0.7 }[type];
    const backgroundColor = colorOf(seriesColor(index), opacity);
    const isGap = (at: number) => !bands?.[index]?.[at];
    return {
      label,
      hidden: hidden.includes(index),
      data: points.map(({ category, y }, at) => {
        const value = bands?.[index]?.[at]?.edge ?? y ?? null;
        return sideways ? { x: value, y: category.at } : { x: category.at, y: value };
      }),
      backgroundColor,
      hoverBackgroundColor: backgroundColor,
      borderColor: color,
      hoverBorderColor: color,
      ...(type === "bar" && { borderRadius: isStacked ? 0 : 3, maxBarThickness: 56 }),
      ...(type === "scatter" && { pointRadius: 4, pointHoverRadius: 6, borderWidth: 0 }),
      ...(bands && {
        borderWidth: 2,
        pointBackgroundColor: color,
        // A value between two gaps has no line, and would not be seen without its dot.
        pointRadius: points.map(({ y }, at) =>
          y !== undefined && (hasDots || (isGap(at - 1) && isGap(at + 1))) ? 2 : 0,
        ),
        pointHoverRadius: points.map(({ y }) => (y === undefined ? 0 : 4)),
        fill: type === "area" && (isStacked ? plot.series.length + index : "origin"),
      }),
    };
  });
  // Each stacked area is filled to an unseen line of its own.
  const bases = (isStacked && bands ? bands : []).map((band, index) => ({
    hidden: hidden.includes(index),
    data: plot.categories.map((category, at) => ({ x: category.at, y: band[at]?.base ?? null })),
    borderWidth: 0,
    pointRadius: 0,
    pointHoverRadius: 0,
  }));
  const title = config.titles?.y ?? (config.y.length === 1 ? plot.yLabel : "");
  const values = {
    type: "linear" as const,
    stacked: type === "bar" && isStacked,
    beginAtZero: type === "bar" || type === "area",
    border: { display: false },
    grid: { drawTicks: false },
    title: { display: title !== "", text: title },
    ticks: {
      padding: 8,
      maxTicksLimit: 7,
      maxRotation: 0,
      precision: plot.series.every(({ points }) => points.every(({ y }) => Number.isInteger(y ?? 0))) ? 0 : undefined,
      callback: (value: number | string, _: number, all: { value: number }[]) =>
        tickText(Number(value), all, plot.yFormat, locale),
    },
  };
  type Item = { datasetIndex: number; dataIndex: number };
  const pointAt = (item?: Item) => item && plot.series[item.datasetIndex]?.points[item.dataIndex];
  return {
    type: type === "bar" || type === "scatter" ? type : "line",
    data: { datasets: [...datasets, ...bases] },
    options: {
      ...options,
      parsing: false,
      indexAxis: sideways ? "y" : "x",
      interaction: {
        intersect: false,
        ...(type === "scatter" ? { mode: "nearest" } : { mode: "index", axis: sideways ? "y" : "x" }),
      },
      scales: sideways ? { x: values, y: categoryAxis(drawing) } : { x: categoryAxis(drawing), y: values },
      plugins: {
        tooltip: {
          ...tooltip,
          filter: (item) => typeof pointAt(item)?.y === "number",
          callbacks: {
            title: ([item]) => pointAt(item)?.category.label,
            label: (item) => `${item.dataset.label}: ${pointAt(item)?.text}`,
          },
        },
      },
    },
  };
}

export function draw(canvas: HTMLCanvasElement, drawing: Drawing): { destroy(): void } {
  return drawing.config.type === "pie" ? new Chart(canvas, pie(drawing)) : new Chart(canvas, withAxes(drawing));
}
