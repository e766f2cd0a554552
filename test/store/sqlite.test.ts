import { describe } from "vitest";
import { scratch } from "../support/scratch.ts";
import { queueContract } from "./queue.contract.ts";
import { tablesContract } from "./tables.contract.ts";

const newLocation = async () => ({ home: scratch() });

describe("tables in SQLite", () => tablesContract(newLocation));
describe("the table queue in SQLite", () => queueContract(newLocation));
