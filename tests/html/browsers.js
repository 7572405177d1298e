// SPDX-License-Identifier: MIT
/** @file Starts the system's Chromium or Firefox, with their use of the network turned off. */
import puppeteer from "puppeteer-core";

/** Puppeteer adds its own, which turn off background networking, sync and crash reports. */
const CHROMIUM_OPTIONS = [
  "--disable-gpu", "--disable-component-update", "--disable-domain-reliability", "--no-pings",
  "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
  // The sandbox needs namespaces that a container may lack, and the pages are our own.
  "--no-sandbox",
];

/** Puppeteer adds its own, which turn off updates, telemetry and safe browsing. */
const FIREFOX_PREFERENCES = {
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "app.normandy.enabled": false,
  "browser.region.network.url": "",
  "browser.region.update.enabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "toolkit.telemetry.enabled": false,
  // Spare processes and preloaded tabs only cost time.
  "dom.ipc.processPrelaunch.enabled": false,
  "browser.newtab.preload": false,
};

/** @param {string} path Of the browser's program, whose name says which it is. */
export function launch(path) {
  const common = { executablePath: path, timeout: 0 };
  return puppeteer.launch(/firefox[^/]*$/.test(path)
    ? { ...common, browser: "firefox", extraPrefsFirefox: FIREFOX_PREFERENCES }
    : { ...common, pipe: true, args: CHROMIUM_OPTIONS });
}
