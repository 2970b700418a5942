# A headless browser that Playwright or Puppeteer has already installed. Your own profiles stay
# hidden. Not tested with a real browser.
version: 1

files:
  read:
    - ~/.cache/ms-playwright
    - ~/.cache/puppeteer
    - ~/.config/fontconfig
    - ~/.fonts
    - ~/.local/share/fonts
    - /var/lib/dbus/machine-id
  write:
    - {path: ~/.cache, except: ~/.cache/*}
    - ~/.cache/fontconfig

quiet: [~/.pki, ~/.config/chromium, ~/.config/google-chrome, /run/dbus/system_bus_socket]
