import type { RunState, Task } from "../orchestrator/core/model/state.ts";
import { taskStatus } from "../orchestrator/core/views.ts";
import { clip } from "../util/text.ts";
import { type Html, html } from "../web/html.ts";
import { toneOf } from "./parts.ts";

const [width, height, gapX, gapY] = [164, 48, 44, 12];

/** Each task stands to the right of all that it needs. */
export function taskGraph(run: RunState): Html {
  const places = new Map<Task, { x: number; y: number }>();
  const needsOf = (task: Task): Task[] => run.tasks.filter(({ outline }) => task.outline.needs.includes(outline.id));
  const placeOf = (task: Task): { x: number; y: number } => {
    const known = places.get(task);
    if (known) return known;
    const x = Math.max(1, ...needsOf(task).map((need) => placeOf(need).x + width + gapX));
    const place = { x, y: 1 + [...places.values()].filter((other) => other.x === x).length * (height + gapY) };
    places.set(task, place);
    return place;
  };

  const boxes = run.tasks.map((task) => {
    const { x, y } = placeOf(task);
    const status = taskStatus(run, task);
    return html`<g class="${toneOf(status)}" transform="translate(${x} ${y})"><rect width="${width}" height="${height}" rx="7"/>
      <text x="12" y="20">${clip(task.outline.id, 19, "…")}</text><text x="12" y="37">${status}</text></g>`;
  });
  const lines = run.tasks.flatMap((task) =>
    needsOf(task).map((need) => {
      const [from, to] = [placeOf(need), placeOf(task)];
      const [startY, endY, bend] = [from.y + height / 2, to.y + height / 2, to.x - gapX / 2];
      return html`<path d="M${from.x + width} ${startY} C${bend} ${startY} ${bend} ${endY} ${to.x} ${endY} m-7 -4 l7 4 l-7 4"/>`;
    }),
  );
  const extent = (axis: "x" | "y"): number => Math.max(0, ...[...places.values()].map((place) => place[axis])) + 2;
  return html`<div class="scroll"><svg class="graph" role="img" aria-label="The tasks and their needs, as in the table below"
    width="${extent("x") + width}" height="${extent("y") + height}">${lines}${boxes}</svg></div>`;
}
