/// <reference path="./.sst/platform/config.d.ts" />

// SST refuses top-level imports in this file.
export default $config({
  app: () => ({ name: "lanyard", home: "aws", removal: "remove" }),
  async run() {
    const { Lanyard } = await import("eks-lanyard/sst");
    const { account, region, table, dashboard } = new Lanyard("Lanyard", { config: "lanyard.yaml" });
    return { account, region, table, dashboard };
  },
});
