# What the components that the chart leaves off need before they start. Nothing listens at these addresses.
prometheus:
  serviceEndpoint: http://127.0.0.1:9090
kafka:
  brokers: 127.0.0.1:9092
