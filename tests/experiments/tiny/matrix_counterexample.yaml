steps: 20
records: 4
