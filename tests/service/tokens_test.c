#include "support/harness.h"

SERVICE_SUITE(tokens);

Test(tokens, the_list_is_paged_and_shows_a_tokens_terms_or_null)
{
    const char *terms = "'name':'till','methods':['charge'],'expiresAt':'2099-01-01T00:00:00.000Z'";
    EXPECT(POST("/tokens", "{'scopes':['idempotency'],'actorId':'alice',%s}", terms), 201,
           "{'data':{%s}}", terms);
    const struct answer *first =
        EXPECT(GET("/tokens?limit=1"), 200,
               "{'data':{'tokens':[{'name':null,'methods':null,'expiresAt':null}]}}");
    EXPECT(GET("/tokens?cursor=%s", text_at(first, "/data/cursor")), 200,
           "{'data':{'tokens':[{'actorId':'alice',%s}],'cursor':null}}", terms);
}

Test(tokens, a_token_is_told_its_own_terms)
{
    const char *id = text_at(GET("/tokens"), "/data/tokens/0/id");
    EXPECT(GET("/tokens/self"), 200, "{'data':{'id':'%s','name':null,'expiresAt':null}}", id);
}

Test(tokens, a_grant_is_made_replaced_listed_and_revoked)
{
    const char *id = text_at(POST("/grants", "{'subject':'carol','scopes':['write']}"), "/data/id");
    EXPECT(POST("/grants", "{'subject':'carol','scopes':['read']}"), 201, "{'data':{'id':'%s'}}",
           id);
    EXPECT(GET("/grants"), 200, "{'data':{'grants':[{'subject':'carol','scopes':['read']}]}}");
    EXPECT_ISSUE(POST("/grants", "{'subject':'carol','scopes':['account']}"), "scopes",
                 "invalid_choice");
    EXPECT(DELETE("/grants/%s", id), 200, "{'data':{'revoked':true}}");
    EXPECT_ERROR(DELETE("/grants/%s", id), 404, "not_found");
}

Test(tokens, an_account_is_listed_from_its_first_write)
{
    EXPECT(GET("/accounts"), 200, "{'data':{'accounts':[],'cursor':null}}");
    medication("Metformin");
    EXPECT(GET("/accounts"), 200, "{'data':{'accounts':[{'actorId':'%s'}]}}", actor);
}

Test(tokens, mcp_names_the_issuer_if_there_is_one)
{
    const char *path = "/.well-known/oauth-protected-resource/mcp";
    EXPECT_ERROR(GET("%s", path), 404, "not_found");
    const char *issuer = text_of("http://127.0.0.1:%d", replica->port);
    replica = start_replica(text_of("--oidc-issuer %s --oidc-audience a --oidc-tenant t", issuer));
    EXPECT(GET("%s", path), 200, "{'authorization_servers':['%s']}", issuer);
}
