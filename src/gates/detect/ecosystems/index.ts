import type { Detector } from "../detector.ts";
import { cargo } from "./cargo.ts";
import { cmake } from "./cmake.ts";
import { dotnet } from "./dotnet.ts";
import { go } from "./go.ts";
import { gradle } from "./gradle.ts";
import { make } from "./make.ts";
import { maven } from "./maven.ts";
import { node } from "./node.ts";
import { preCommit } from "./pre-commit.ts";
import { python } from "./python.ts";
import { ruby } from "./ruby.ts";

/** In the order that their gates run. Make comes after the languages, since it often only wraps them. */
export const detectors: Detector[] = [node, python, go, cargo, maven, gradle, ruby, dotnet, cmake, make, preCommit];
