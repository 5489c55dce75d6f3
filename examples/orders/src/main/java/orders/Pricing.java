package orders;

import java.math.BigDecimal;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.stereotype.Component;

@Component
public class Pricing {
    @Value("${orders.shipping:4.90}")
    private BigDecimal shipping;

    public BigDecimal total(Purchase purchase) {
        BigDecimal sum = purchase.getItems().stream().map(Item::cost).reduce(BigDecimal.ZERO, BigDecimal::add);
        return sum.compareTo(new BigDecimal("50")) >= 0 ? sum : sum.add(shipping);
    }
}
