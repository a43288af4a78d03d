apiVersion: v2
name: flock
description: An operator with what charts commonly have, for the tutorial
version: 0.1.0
