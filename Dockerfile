FROM node:24-bookworm-slim AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build
RUN npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates git git-lfs openssh-client tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /var/lib/divisi \
  && ln -s /opt/divisi/dist/divisi.js /usr/local/bin/divisi
COPY --from=build /source/package.json /source/app.yml /opt/divisi/
COPY --from=build /source/dist /opt/divisi/dist
COPY --from=build /source/node_modules /opt/divisi/node_modules

USER node
WORKDIR /var/lib/divisi
ENV DIVISI_HOME=/var/lib/divisi HOST=0.0.0.0 PORT=3000
VOLUME /var/lib/divisi
EXPOSE 3000
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:' + process.env.PORT + '/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--", "divisi"]
CMD ["serve"]
