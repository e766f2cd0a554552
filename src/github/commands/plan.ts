import type { Order, Reply, TypedCommand } from "../orders/order.ts";
import { startWork } from "./run.ts";

export const plan: TypedCommand = {
  name: "plan",
  takes: "[instructions]",
  hasOptions: true,
  summary: "Shows a plan, and waits for approval.",
  timing: "replacing",
  act: (order: Order): Promise<Reply> => startWork(order, "plan"),
};
