# A headless browser that Playwright or Puppeteer has already installed. Your own profiles stay
# hidden. Not tested with a real browser.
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
  write:
    - {path: ~/.cache, except: ~/.cache/*}
    - ~/.cache/fontconfig

quiet: [~/.pki, ~/.config/chromium, ~/.config/google-chrome, /run/dbus/system_bus_socket]
