tenant_token = "not-a-real-token"
