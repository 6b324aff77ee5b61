package main

type tenantCmd struct{}
