const realFetch = globalThis.fetch;

globalThis.fetch = (input, init) => {
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  if (!["127.0.0.1", "localhost", "[::1]"].includes(hostname)) {
    return Promise.reject(new Error(`Tests reach only loopback, not ${hostname}.`));
  }
  return realFetch(input, init);
};
