export { overScriptedModel as default } from "../stand-ins.ts";
