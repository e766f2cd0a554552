import { addressOf, type Events, type Incoming, type Reader } from "./reader.ts";
import { OnInstallation } from "./schemas.ts";

export const installationReaders = {
  "installation.created": installed,
  "installation_repositories.added": installed,
} satisfies Record<string, Reader>;

function installed({ payload }: Incoming): Events {
  const { installation, repositories, repositories_added } = OnInstallation.parse(payload);
  return [...repositories, ...repositories_added].map(({ full_name }) => ({
    kind: "create-label",
    address: addressOf(installation.id, full_name, ""),
    number: 0,
  }));
}
