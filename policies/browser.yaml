# A headless browser: the system's Chromium, or one that Playwright or Puppeteer has installed. Your
# own profiles stay hidden.
version: 1

files:
  read:
    # Playwright's MCP server keeps profiles, with their cookies, beside the browsers.
    - path: ~/.cache/ms-playwright
      except: [~/.cache/ms-playwright/mcp-*, ~/.cache/ms-playwright/daemon]
    - ~/.cache/puppeteer
    - ~/.config/fontconfig
    - ~/.fonts
    - ~/.local/share/fonts
    - /var/lib/dbus/machine-id
    - {path: /var/cache/fontconfig, group: [~/.cache, ~/.cache/fontconfig]}

env:
  # It crashes without a folder for crash reports, whatever --user-data-dir says.
  set: {CHROME_CONFIG_HOME: "${state}/chromium"}

quiet: [~/.pki, ~/.local/share/pki, ~/.config/chromium, ~/.config/google-chrome, /run/dbus/system_bus_socket]
