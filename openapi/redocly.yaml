extends:
  - recommended-strict
telemetry: "off"
rules:
  # The three JMAP URLs that Semel does not offer never succeed.
  operation-2xx-response: "off"
