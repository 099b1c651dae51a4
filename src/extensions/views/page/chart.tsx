import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ChartConfig } from "../config.js";
import type { ColumnMaker } from "./columns.js";
import type { Row } from "./data.js";
import { draw, isSideways, seriesColor } from "./drawing.js";
import type { Host } from "./host.js";
import { Message } from "./message.js";
import { type Plot, plotOf } from "./plot.js";

const NAMES = { bar: "Bar chart", line: "Line chart", area: "Area chart", pie: "Pie chart", scatter: "Scatter plot" };

interface Props {
  config: ChartConfig;
  rows: Row[];
  make: ColumnMaker;
  host: Host;
}

export function Chart({ config, rows, make, host }: Props) {
  const { locale } = host;
  const plot = useMemo(() => plotOf(rows, config, make, locale), [rows, config, make, locale]);
  if (typeof plot === "string") return <Message title="The chart cannot be drawn" detail={plot} isError />;
  return <Figure config={config} plot={plot} host={host} />;
}

/** The page's width, and the height of all that is around the plot. */
function useRoom(frame: RefObject<HTMLElement | null>): { width: number; around?: number } {
  const [width, setWidth] = useState(document.body.clientWidth);
  const [around, setAround] = useState<number>();
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      setWidth(document.body.clientWidth);
      setAround(document.body.offsetHeight - (frame.current?.offsetHeight ?? 0) + 1);
    });
    observer.observe(document.body);
    return () => observer.disconnect();
  }, [frame]);
  return { width, around };
}

function Figure({ config, plot, host: { locale, themeVersion } }: { config: ChartConfig; plot: Plot; host: Host }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  // Series are turned off by their labels, since a refresh may change their order.
  const [off, setOff] = useState<string[]>([]);
  const hidden = useMemo(
    () => plot.series.flatMap(({ label }, index) => (off.includes(label) ? index : [])),
    [plot, off],
  );
  const frame = useRef<HTMLDivElement>(null);
  const { width, around } = useRoom(frame);
  const drawing = useMemo(() => ({ config, plot, hidden, width, locale }), [config, plot, hidden, width, locale]);
  // `draw` reads the theme from the document.
  useLayoutEffect(() => {
    const chart = canvas.current && draw(canvas.current, drawing);
    return () => chart?.destroy();
  }, [drawing, themeVersion]);

  const isPie = config.type === "pie";
  const sidewaysHeight = Math.min(
    900,
    70 + plot.categories.length * (14 + 10 * (plot.isStacked ? 1 : plot.series.length)),
  );
  const total = plot.series.reduce(
    (sum, { points }, index) => sum + (hidden.includes(index) ? 0 : (points[0]?.y ?? 0)),
    0,
  );
  const percent = new Intl.NumberFormat(locale, { style: "percent", minimumFractionDigits: 1 });
  const description = `${NAMES[config.type]}${plot.isStacked ? ", stacked," : ""} of ${plot.yLabel} by ${plot.x.label}. "Show table" gives its data.`;
  return (
    <>
      <figure class={config.type}>
        <div
          class="plot"
          ref={frame}
          style={{
            "--height": isSideways(drawing) ? `${sidewaysHeight}px` : undefined,
            "--around": around && `${around}px`,
          }}
        >
          <canvas ref={canvas} role="img" aria-label={description} />
        </div>
        {(isPie || plot.series.length > 1 || config.series) && (
          <ul class="legend" aria-label="Legend">
            {plot.series.map(({ label, points: [point] }, index) => {
              const isShown = !hidden.includes(index);
              const toggle = () => setOff(isShown ? [...off, label] : off.filter((other) => other !== label));
              return (
                <li key={seriesColor(index)}>
                  <button type="button" aria-pressed={isShown} onClick={toggle}>
                    <span class="swatch" style={`color: var(${seriesColor(index)})`} />
                    <span class="name">{label}</span>
                    {isPie && <span>{point?.text}</span>}
                    {isPie && (
                      <span class="share">{isShown && total > 0 && percent.format((point?.y ?? 0) / total)}</span>
                    )}
                  </button>
                </li>
              );
            })}
          </ul>
        )}
      </figure>
      {plot.notes.length > 0 && <p class="note">{plot.notes.join(" ")}</p>}
    </>
  );
}
