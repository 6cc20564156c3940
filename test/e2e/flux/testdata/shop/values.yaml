tag: "1"
replicas: 1
debug: false
extra: false
greeting: hello
config: {colour: green}
database: {password: ""}
