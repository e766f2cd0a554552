import { type Content, Html, html } from "./html.ts";

interface PlainPage {
  title: string;
  banner: Content;
  body: Content;
  /** Extra style or script. */
  head?: Content;
}

/** A whole page, which loads nothing and follows the reader's light or dark theme. */
export function plainPage({ title, banner, body, head }: PlainPage): string {
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Html(style)}</style>${head}
<header>${banner}</header>
<main>${body}</main>
</html>`.markup;
}

export const plainPageHeaders: Record<string, string> = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

const style = `
:root { color-scheme: light dark; --page: #fff; --panel: #f5f6f8; --line: #d5d9df; --text: #1c2128; --quiet: #59626e;
  --link: #0b5cc4; --good: #17733a; --bad: #c0252f; }
@media (prefers-color-scheme: dark) { :root { --page: #111418; --panel: #1a1f26; --line: #343c47; --text: #e6eaf0;
  --quiet: #9aa5b3; --link: #6db0ff; --good: #56cf7d; --bad: #ff7d78; } }
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.55 system-ui, sans-serif; }
header { padding: .7rem 1rem; background: var(--panel); border-bottom: 1px solid var(--line); text-align: center; }
main { max-width: 54rem; margin: 0 auto; padding: 1.5rem 1rem 4rem; overflow-wrap: break-word; }
h1 { margin: .3rem 0; font-size: 1.7rem; font-weight: 600; line-height: 1.25; }
h2, h3 { font-size: 1.1rem; margin: 1.2rem 0 .5rem; }
a { color: var(--link); }
code, pre { font: .87em/1.5 ui-monospace, monospace; background: var(--panel); border-radius: 5px; }
code { padding: .1em .35em; }
pre { padding: .8rem; overflow-x: auto; }
pre code { padding: 0; font-size: 1em; }
table { display: block; overflow-x: auto; border-collapse: collapse; margin: .8rem 0; }
th, td { padding: .35rem .75rem; border: 1px solid var(--line); text-align: left; }
blockquote { margin: .8rem 0; padding: 0 1rem; border-left: 3px solid var(--line); color: var(--quiet); }
summary { cursor: pointer; }
input, button { font: inherit; margin-block: .25rem; padding: .45rem .8rem; border: 1px solid var(--line); border-radius: 6px; }
input { width: min(100%, 26rem); background: var(--page); color: inherit; }
button { background: #17733a; border-color: transparent; color: #fff; font-weight: 600; cursor: pointer; }
.card { margin: 1.2rem 0; border: 1px solid var(--line); border-radius: 8px; overflow: hidden; }
.card > :first-child { margin: 0; padding: .5rem 1rem; background: var(--panel); font-size: 1em;
  border-bottom: 1px solid var(--line); }
.card > div { padding: .2rem 1rem; }
.card > ul { margin: 0; padding: 0; list-style: none; }
.card > ul > li { padding: .45rem 1rem; }
.card > ul > li + li { border-top: 1px solid var(--line); }
.tag { padding: .05rem .6rem; border: 1px solid; border-radius: 1rem; font-size: .85em; white-space: nowrap; }
.quiet { color: var(--quiet); }
.good { color: var(--good); }
.bad { color: var(--bad); }
`;
