#include "call/owner.h"

struct owner owner_of(const char *tenant_name, const struct digest *account)
{
    const uint64_t fnv_prime = UINT64_C(0x100000001b3);
    struct owner owner = {0};
    for (; *tenant_name; tenant_name++)
        owner.tenant = (owner.tenant ^ (unsigned char)*tenant_name) * fnv_prime;
    if (account)
        memcpy(&owner.account, account, sizeof owner.account);
    return owner;
}

struct owner call_owner(const struct call *call)
{
    return owner_of(call->exchange->principal.tenant,
                    call->method->has_no_account ? NULL : &call->account);
}
