name: retinue
version: 0.2.0
manifest_version: 1
description: An always-on team of bots, with a web app and a CLI
python_dependencies:
  - anyascii>=0.3
  - croniter>=2
  - cryptography>=40
  - fastapi>=0.115
  - http-ece>=1.2
  - httpx>=0.27
  - jinja2>=3.1
  - markdown-it-py>=3
  - nats-py>=2.17
  - prompt-toolkit>=3
  - psutil>=5.9
  - py-vapid>=1.9
  - pydantic>=2.7
  - pygments>=2.17
  - python-dotenv>=1
  - qrcode>=7.4
  - ruamel.yaml>=0.18
  - uvicorn>=0.30
