import type { Detector } from "../detector.ts";
import { cargo } from "./cargo.ts";
import { go } from "./go.ts";
import { make } from "./make.ts";
import { node } from "./node.ts";
import { preCommit } from "./pre-commit.ts";
import { python } from "./python.ts";

/** In the order that their gates run. Make comes after the languages, since it often only wraps them. */
export const detectors: Detector[] = [node, python, go, cargo, make, preCommit];
