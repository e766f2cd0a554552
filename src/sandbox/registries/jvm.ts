// A JVM reads none of HOME, HTTPS_PROXY and SSL_CERT_FILE. Maven and Gradle get them from files in the private home:
// with JAVA_TOOL_OPTIONS, every JVM would print a line on stderr, which breaks tests that compare it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { valueAt } from "../../util/documents.ts";
import { isExecutable, realPathOrNull } from "../../util/host-files.ts";
import { isWebAddress, shellWord } from "../../util/text.ts";
import {
  absolutePath,
  elementsAt,
  keyValues,
  type RunnerEnv,
  readXml,
  type ToolSettings,
  words,
  type XmlFields,
  xmlElement,
  xmlFields,
} from "./tool-settings.ts";

/** Loopback is the sandbox's own, where a test's server listens. */
const nonProxyHosts = "localhost|127.*|[::1]|0.0.0.0";
const systemTrustStores = ["/etc/ssl/certs/java/cacerts", "/etc/pki/ca-trust/extracted/java/cacerts"];
const trustStore = "javax.net.ssl.trustStore";

export function jvm(runner: RunnerEnv): ToolSettings {
  const { env, proxy } = runner;
  const maven = readMavenSettings(runner);
  const mirrors = maven.mirrors.filter(({ blocked }) => blocked !== "true");
  const central = mirrors.find(mirrorsCentral)?.url;
  const trust = trustProperties(runner);
  const properties = Object.entries({ ...proxyProperties(proxy), ...trust });
  const options = properties.map(([name, value]) => `-D${name}=${value}`).join(" ");
  return {
    addresses: [
      ...[...mirrors, ...maven.repositories, ...maven.pluginRepositories].map(({ url }) => url),
      env.MVNW_REPOURL,
    ],
    mirrors: { maven: central },
    // The wrapper downloads Maven itself before any settings are read.
    env: { MVNW_REPOURL: env.MVNW_REPOURL ?? central?.replace(/\/$/, "") },
    homeFiles: {
      ".m2/settings.xml": formatMavenSettings(maven, proxy),
      ".mavenrc": `MAVEN_OPTS="-Duser.home=$HOME "${shellWord(options)}" $MAVEN_OPTS"\n`,
      ".gradle/gradle.properties": properties.map(([name, value]) => `systemProp.${name}=${value}\n`).join(""),
    },
    certificates: [trust[trustStore]],
  };
}

function proxyProperties(proxy: URL | undefined): Record<string, string> {
  if (!proxy) return {};
  return {
    "http.proxyHost": proxy.hostname,
    "http.proxyPort": proxy.port,
    "https.proxyHost": proxy.hostname,
    "https.proxyPort": proxy.port,
  };
}

/** The trust store that the runner's JVMs are told to use. Else the system's, if other tools are told to use theirs. */
function trustProperties({ env, home }: RunnerEnv): Record<string, string> {
  const options = [env.JAVA_TOOL_OPTIONS, env.JDK_JAVA_OPTIONS, env.GRADLE_OPTS, env.MAVEN_OPTS].flatMap(words);
  const gradle = keyValues([join(env.GRADLE_USER_HOME ?? join(home, ".gradle"), "gradle.properties")]);
  const property = (name: string): string | undefined =>
    options.findLast((option) => option.startsWith(`-D${name}=`))?.replace(/^.*?=/, "") ?? gradle[`systemProp.${name}`];
  const path = absolutePath(property(trustStore)) ?? (env.SSL_CERT_FILE && systemTrustStores.find(existsSync));
  if (!path) return {};
  const type = property(`${trustStore}Type`);
  // A PKCS #12 store cannot be read without its password. Any but the JDK's well-known one may be a secret.
  const hasStockPassword = property(`${trustStore}Password`) === "changeit";
  return {
    [trustStore]: path,
    ...(type && { [`${trustStore}Type`]: type }),
    ...(hasStockPassword && { [`${trustStore}Password`]: "changeit" }),
  };
}

interface MavenSettings {
  mirrors: XmlFields[];
  /** Those of the active profiles. */
  repositories: XmlFields[];
  pluginRepositories: XmlFields[];
  /** Only those that take their password from a variable, which the operator may grant. */
  servers: XmlFields[];
  /** The runner's own, for when there is no sandbox. */
  proxies: XmlFields[];
}

function readMavenSettings({ env, home }: RunnerEnv): MavenSettings {
  const mvn = (env.PATH ?? "")
    .split(":")
    .map((folder) => join(folder, "mvn"))
    .find(isExecutable);
  const installation = mvn && realPathOrNull(mvn);
  const paths = [join(home, ".m2/settings.xml"), installation ? join(installation, "../../conf/settings.xml") : ""];
  const settings = elementsAt(paths.map(readXml), "settings");
  const activeIds = elementsAt(settings, "activeProfiles", "activeProfile");
  const profiles = elementsAt(settings, "profiles", "profile").filter(
    (profile) =>
      activeIds.includes(valueAt(profile, "id")) || valueAt(profile, "activation", "activeByDefault") === "true",
  );
  const withAddress = (elements: unknown[]): XmlFields[] =>
    elements
      .map((element) => xmlFields(element, "id", "url", "mirrorOf", "blocked"))
      .map((fields) => ({ ...fields, url: fields.url?.replace(/\$\{env\.(\w+)\}/g, (_, name) => env[name] ?? "") }))
      .filter(({ url }) => isWebAddress(url));
  return {
    mirrors: withAddress(elementsAt(settings, "mirrors", "mirror")),
    repositories: withAddress(elementsAt(profiles, "repositories", "repository")),
    pluginRepositories: withAddress(elementsAt(profiles, "pluginRepositories", "pluginRepository")),
    proxies: elementsAt(settings, "proxies", "proxy").map((proxy) =>
      xmlFields(proxy, "id", "active", "protocol", "host", "port", "nonProxyHosts"),
    ),
    servers: elementsAt(settings, "servers", "server")
      .map((server) => xmlFields(server, "id", "username", "password"))
      .filter(({ password = "" }) => /^\$\{env\.\w+\}$/.test(password)),
  };
}

function formatMavenSettings(settings: MavenSettings, proxy: URL | undefined): string {
  const list = (plural: string, name: string, items: XmlFields[]): string =>
    xmlElement(
      plural,
      items.map((item) =>
        xmlElement(
          name,
          Object.entries(item).map(([key, value]) => xmlElement(key, value)),
        ),
      ),
    );
  // Maven 3.9 ignores the JVM's proxy, while the wrapper and some plugins know no other.
  const proxies = proxy
    ? ["http", "https"].map((id) => ({ id, protocol: id, host: proxy.hostname, port: proxy.port, nonProxyHosts }))
    : settings.proxies;
  const repositories =
    list("repositories", "repository", settings.repositories) +
    list("pluginRepositories", "pluginRepository", settings.pluginRepositories);
  return xmlElement("settings", [
    list("proxies", "proxy", proxies),
    list("servers", "server", settings.servers),
    list("mirrors", "mirror", settings.mirrors),
    repositories && `<profiles><profile><id>runner</id>${repositories}</profile></profiles>\n`,
    repositories && "<activeProfiles><activeProfile>runner</activeProfile></activeProfiles>\n",
  ]);
}

function mirrorsCentral({ mirrorOf = "" }: XmlFields): boolean {
  const patterns = mirrorOf.split(",").map((pattern) => pattern.trim());
  return !patterns.includes("!central") && ["*", "external:*", "central"].some((name) => patterns.includes(name));
}
