steps: 100
records: 4
