scrape_configs:
  - job_name: shop
    scrape_interval: 100ms
    static_configs:
      - targets: ["127.0.0.1:8080"]
