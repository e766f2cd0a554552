import {
  appRoute,
  link,
  pageSize,
  type StandInRequest,
  type StandInResponse,
  type StandInRoute,
} from "../http/route.ts";
import { orNotFound } from "../http-error.ts";
import { succeeded, type WebhookDelivery } from "../webhooks.ts";

export const deliveryRoutes: StandInRoute[] = [
  appRoute("GET /app/hook/deliveries", (request) => {
    const query = request.url.searchParams;
    const cursor = /^v1_(\d+)$/.exec(query.get("cursor") ?? "")?.[1];
    const older = request.site.webhooks.deliveries
      .filter(({ id }) => !cursor || id < BigInt(cursor))
      .filter((delivery) => !query.has("status") || succeeded(delivery) === (query.get("status") === "success"))
      .reverse();
    const page = older.slice(0, pageSize(request));
    const more = older.length > page.length;
    return {
      ...withLongIds(page.map(deliveryJson)),
      headers: more ? { link: link(request, "next", "cursor", `v1_${page.at(-1)?.id}`) } : undefined,
    };
  }),
  appRoute("POST /app/hook/deliveries/{delivery_id}/attempts", (request) => {
    request.site.webhooks.redeliver(requestedDelivery(request));
    return { status: 202, json: {} };
  }),
];

function requestedDelivery({ site, param }: StandInRequest): WebhookDelivery {
  return orNotFound(site.webhooks.deliveries.find(({ id }) => id === BigInt(param("delivery_id"))));
}

function deliveryJson(delivery: WebhookDelivery): object {
  const { guid, event, action, redelivery, status } = delivery;
  const failure = status === 0 ? "failed to connect to host" : `Invalid HTTP Response: ${status}`;
  return {
    id: String(delivery.id),
    guid,
    event,
    action,
    redelivery,
    delivered_at: delivery.at,
    duration: delivery.durationMs / 1000,
    status: succeeded(delivery) ? "OK" : failure,
    status_code: status,
    installation_id: delivery.installationId,
    repository_id: delivery.repositoryId,
  };
}

/** Sends ids as bare numbers with every digit, which `JSON.stringify` cannot. */
function withLongIds(value: object): StandInResponse {
  const content = JSON.stringify(value).replace(/"id":"(\d+)","guid"/g, '"id":$1,"guid"');
  return { content, json: JSON.parse(content) };
}
